"""A known split comes out right on a faulty PMU, and by timer where there is none."""

import fetched
import pytest
from guests import with_x2apic
from harness import bareperf, compile_program, folded
from measuring import chance_margin, needs_kvm

# Four fifths of the work are in heavy(). Laps differ, so that no timer keeps step with them, and
# each sleep stops the counters. The status is the number of NMIs that the HAL did not claim.
PROGRAM = r"""
#include <bareperf.h>
#include <stdlib.h>
#include <unistd.h>

#define SPIN(rounds) __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc")

__attribute__((noipa)) static void heavy(long rounds) { SPIN(rounds); }
__attribute__((noipa)) static void light(long rounds) { SPIN(rounds); }

int main(int argc, char **argv)
{
    const long unit = atol(argv[argc - 1]);

    for (int lap = 0; lap < 200; lap++) {
        heavy(4 * unit * (50 + lap % 100));
        light(unit * (50 + lap % 100));
        if (lap % 10 == 0)
            usleep(1);
    }
    return bareperf_test_bench(BAREPERF_TEST_STRAY_NMIS, 0) != 0;
}
"""
INSTRUCTIONS_PER_UNIT = 2 * 5 * 2 * sum(range(50, 150))
# The virtual PMU sends no NMI after a stop that comes within 10,000 instructions of another NMI.
UNIT, PERIOD = 150, 20016
# One model for each way of finding overflows, and for each set of registers.
DRIVERS = ["k10", "bulldozer", "zen4", "core2", "skylake"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("faults"), "fifths", PROGRAM)


@pytest.fixture
def record(program, tmp_path):
    def run(*options, unit=UNIT, points=1.5):
        """Checks the split. Returns its number of samples, and what bareperf said."""
        done = bareperf("record", "-o", tmp_path / "data", *options, "--", program, unit)
        paths = folded(tmp_path / "data")
        heavy, light = paths["fifths;heavy"], paths["fifths;light"]
        margin = chance_margin(80, heavy + light) if "kvm" in options else points
        assert 100 * heavy / (heavy + light) == pytest.approx(80, abs=margin)
        return heavy + light, done.stderr

    return run


def record_instructions(record, model, fault, event="instructions:u"):
    samples, said = record("-e", event, "-c", PERIOD, "--cpu-model", model, "--pmu-fault", fault)
    assert samples == pytest.approx(UNIT * INSTRUCTIONS_PER_UNIT / PERIOD, rel=0.03)
    return said


@pytest.mark.parametrize("model", DRIVERS)
def test_skid_loses_no_samples(record, model):
    record_instructions(record, model, "skid")


@pytest.mark.parametrize("model", DRIVERS)
@pytest.mark.parametrize("fault", ["late-nmi", "nmi-after-stop"])
def test_late_nmis_are_claimed_and_reported(record, model, fault):
    assert "NMIs came late" in record_instructions(record, model, fault)


@pytest.mark.parametrize("model", ["k10", "bulldozer", "zen2", "zen5"])
def test_an_nmi_after_ibs_has_stopped_is_claimed_and_reported(record, model):
    assert "NMIs came late" in record_instructions(record, model, "nmi-after-stop", "rc1:p")


# The HAL would choose counter 5 first.
@pytest.mark.parametrize(
    "fault, words",
    [
        ("stuck-counter=5", "stays at zero"),
        ("slow-counter=5", "far off on a known loop"),
        ("held-counter=5", "firmware holds"),
        ("msr-gp=0xc001020a", "#GP"),
        ("msr-gp=0xc0000300", "#GP"),
    ],
)
def test_a_bad_counter_is_reported_and_another_is_used(record, fault, words):
    assert words in record_instructions(record, "zen4", fault)


@pytest.mark.parametrize("cpus", [1, 4])
def test_with_no_counters_a_timer_takes_the_samples(record, cpus):
    _, said = record("--pmu-fault", "msr-gp", "--smp", cpus, "-F", 20000, unit=500, points=3)
    assert "timer" in said


@pytest.mark.slow
@pytest.mark.newer_qemu
@pytest.mark.parametrize("version", [10, 11])
def test_clocks_are_sampled_where_the_cpu_has_an_x2apic(record, tmp_path, version):
    qemu, choice = fetched.qemu(version), ["--pmu-fault", "msr-gp", "--smp", 2, "-F", 20000]
    by_timer, _ = record("--qemu", qemu, *choice, unit=500, points=3)
    by_tick, _ = record("--qemu", with_x2apic(tmp_path, qemu), *choice, unit=5000, points=3)
    assert by_timer > by_tick > 0


@pytest.mark.slow
@needs_kvm
def test_a_timer_finds_the_split_under_kvm(record):
    record("--accel", "kvm", "-e", "cpu-clock", "-F", 1000, unit=200_000)
