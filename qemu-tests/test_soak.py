"""Everything at once, for long; and failures of the host at random moments."""

import os
import random
import resource
import signal
import time

import pytest
from harness import bareperf, compile_program, info
from measuring import PATIENCE, Vm, children, is_running, start, wait_for

pytestmark = pytest.mark.slow

SAMPLES = int(os.environ.get("SOAK_SAMPLES", 300_000))
# All six counters of the default model, and both IBS units.
EVENTS = "instructions,cycles,branches,branch-misses,rc4,rc8,ibs_op//,ibs_fetch//"
EVERYTHING = ["-g", "-e", EVENTS, "-c", 1]
# Each forks eight at a time, for longer than any soak.
STORM = "forkstorm 1000000000"
SEEDS = range(3)
STRAYS = """
#include <bareperf.h>
int main(void) { return bareperf_test_bench(BAREPERF_TEST_STRAY_NMIS, 0) != 0; }
"""


def attach(vm, data, choices):
    """Returns how many samples were taken, and how many of them were lost."""
    options = ["-a", "-m", choices.choice(["4K", "64K", "4M"]), "-o", data]
    options += ["--duration", choices.uniform(0.005, 0.05), "--timeout", PATIENCE]
    bareperf("record", "--target", vm.link, *EVERYTHING, *options)
    held = info(data)
    assert held["complete"]
    assert held["samples"] + held["lost"] == held["taken"]
    return held["taken"], held["lost"]


def soak(vm, data, samples):
    choices = random.Random(samples)
    taken = lost = rounds = 0
    storms = [vm.launch(STORM) for _ in range(2)]
    while taken < samples:
        more, more_lost = attach(vm, data, choices)
        assert more > 0
        taken, lost, rounds = taken + more, lost + more_lost, rounds + 1
    assert all(vm.threads(storm) for storm in storms)
    vm.type("kill {} {}; wait".format(*storms))
    wait_for(lambda: " 2 tasks" in vm.type("free"), vm.log.read_text)  # the agent and the shell
    print(f"{taken} samples taken, {lost} of them lost, in {rounds} rounds")


def test_attaching_in_a_storm_keeps_the_sums_and_leaks_nothing(tmp_path):
    with Vm(tmp_path, "--smp", 16) as vm:
        # The first round makes the shell touch the pages that it needs.
        soak(vm, tmp_path / "data", 1)
        before = vm.type("free")
        soak(vm, tmp_path / "data", SAMPLES)
        assert vm.type("free") == before
        bareperf("stat", "--target", vm.link, "--", compile_program(tmp_path, "strays", STRAYS))


def storm(folder, **options):
    command = ["record", "--smp", 4, *EVERYTHING, "-o", folder / "data", "--", *STORM.split()]
    return start(*command, env={**os.environ, "TMPDIR": str(folder)}, **options)


def assert_only_a_sound_recording_is_left(folder):
    assert os.listdir(folder) == ["data"]
    held = info(folder / "data")
    assert held["damaged_bytes"] == 0
    return held


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("victim", ["tool", "qemu"])
def test_a_kill_at_any_moment_leaves_a_sound_recording(tmp_path, victim, seed):
    data = tmp_path / "data"
    with storm(tmp_path) as process:
        try:
            wait_for(lambda: data.exists() and data.stat().st_size > 0)
            (qemu,) = children(process)
            time.sleep(random.Random(seed).uniform(0, 1))
            os.kill(qemu if victim == "qemu" else process.pid, signal.SIGKILL)
            process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert process.returncode == (3 if victim == "qemu" else -signal.SIGKILL)
    wait_for(lambda: not is_running(qemu))
    assert assert_only_a_sound_recording_is_left(tmp_path)["complete"] == (victim == "qemu")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_disk_that_fills_keeps_what_fitted_and_frees_the_target(tmp_path, seed):
    room = random.Random(seed).randrange(20_000, 100_000)
    disk = tmp_path / "disk"
    disk.mkdir()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    with Vm(tmp_path, "--smp", 2) as vm:
        vm.launch(STORM)
        options = ["--target", vm.link, *EVERYTHING, "-o", disk / "data"]
        done = bareperf("record", *options, status=2, preexec_fn=limit_files)
        assert "File too large" in done.stderr
        held = assert_only_a_sound_recording_is_left(disk)
        assert held["samples"] > 0 and not held["complete"]
        assert attach(vm, tmp_path / "next", random.Random(seed))[0] > 0
