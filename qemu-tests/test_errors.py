"""Bad input and faults: one line, the right status, nothing lost and nothing left behind."""

import os
import re
import signal

import pytest
from harness import LIBDIR, bareperf, compile_program, folded, info
from measuring import children, is_running, share, start, wait_for, wait_for_samples

BREAKER = """
#include <bareperf.h>
#include <stdlib.h>
__attribute__((noipa)) static void work(void)
{
    asm volatile("mov $6000000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx");
}
__attribute__((noipa)) static int misstep(volatile int *pointer)
{
    return *pointer;
}
int main(int argc, char **argv)
{
    work();
    return argc > 1 ? bareperf_test_bench(atoi(argv[1]), 0) : misstep((int *)0x18);
}
"""
PANIC, HANG, TRIPLE_FAULT = range(3)


@pytest.fixture(scope="module")
def breaker(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("breaker"), "breaker", BREAKER)


def assert_refused(folder, arguments, message):
    before = os.listdir(folder)
    done = bareperf(*arguments, cwd=folder, status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and done.stdout == ""
    assert os.listdir(folder) == before


@pytest.mark.parametrize(
    "line, message",
    [
        ("record", "nothing to measure"),
        ("record --", "nothing to measure"),
        ("record ./absent", "no such file or workload: ./absent"),
        ("record forktre", "did you mean forktree?"),
        ("record /bin/true", "build it with bareperf cc"),
        ("record /etc/passwd", "no ELF file"),
        ("record .", "no plain file"),
        ("record --frq 5 true", "did you mean --freq?"),
        ("record -e cycles,cyclesx true", "at column 8 of 'cycles,cyclesx' (did you mean cycles?)"),
        ("record -e r1ff true", "r1ff is not supported"),
        ("record --cpu-model skylake -e cycles:p true", "leave out :p"),
        ("record --cpu-model skylake -e ibs_op// true", "ibs_op// is not supported"),
        ("record --cpu-model zen99 true", "zen99"),
        ("record --pmu-fault nonsense true", "nonsense"),
        ("record --qemu /absent true", "install qemu-system-x86"),
        ("record -c 1 -F 1 true", "-c and -F conflict"),
        ("record --smp 17 true", "the most is 16"),
        ("record --smp 16 -m 1G true", "lower -m"),
        ("record -o absent/file true", "absent/file"),
        ("record --accel kvm --cpu-model zen2 true", "--cpu-model is for the virtual PMU"),
        ("record --target mem:absent", "cannot open absent"),
        ("record --target mem:absent --smp 2", "--smp is for a machine"),
        ("record --target smoke:signal", "neither a file nor a link"),
        ("stat -p 1 true", "-p needs a running target"),
        ("stat -p 1 -a --target mem:absent", "-p and -a conflict"),
        ("stat -C 2 --smp 2 true", "no CPU 2"),
        ("stat -e {rc0,rc0,rc0,rc0,rc0,rc0,rc2} true", "rc0,rc2} does not fit on the CPU's 6"),
        ("stat -e " + "cs," * 64 + "faults true", "faults is number 65"),
        ("stat -x, --json true", "conflict"),
        ("stat -r 2 -I 10 true", "conflict"),
        ("stat --per-cpu --per-thread true", "conflict"),
        ("top --sort colour true", "colour"),
        ("list nonsense", "nothing matches"),
        ("pull", "give one place"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, line, message):
    assert_refused(tmp_path, line.split(), message)


def test_a_cut_program_and_endless_arguments_are_refused(tmp_path):
    (tmp_path / "cut").write_bytes((LIBDIR / "workloads/split").read_bytes()[:5000])
    (tmp_path / "empty").touch()
    assert_refused(tmp_path, ["record", "./cut"], "cut short")
    assert_refused(tmp_path, ["record", "./empty"], "no ELF file")
    assert_refused(tmp_path, ["record", "true", "x" * 9000], "arguments")


@pytest.mark.parametrize("command", ["record", "stat"])
def test_a_fault_is_named_with_its_address_and_symbol(tmp_path, breaker, command):
    done = bareperf(command, "--", breaker, cwd=tmp_path, status=128 + signal.SIGSEGV)
    assert re.search(r"breaker .*page fault on 0x18, at 0x[0-9a-f]+ in misstep", done.stderr)


@pytest.mark.parametrize(
    "failure, message",
    [(PANIC, "panicked"), (HANG, "no heartbeat"), (TRIPLE_FAULT, "triple fault")],
)
def test_a_dead_kernel_gives_3_and_keeps_the_samples(tmp_path, breaker, failure, message):
    data = tmp_path / "data"
    done = bareperf("record", "--smp", 2, "-c", 50000, "-o", data, breaker, failure, status=3)
    assert message in done.stderr
    assert folded(data)["breaker;work"] >= 6000000 * 2 / 50000


def test_past_the_timeout_the_target_counts_as_hung(tmp_path):
    done = bareperf("stat", "--timeout", 2, "--", "steady", status=3)
    assert "--timeout" in done.stderr


@pytest.mark.parametrize("how", ["stat", "stat --inside main", "record", "record --exact"])
def test_a_timeout_that_passes_before_the_machine_runs_is_no_success(tmp_path, how):
    done = bareperf(*how.split(), "--timeout", 0.0001, "--", "steady", cwd=tmp_path, status=3)
    assert "--timeout" in done.stderr


def test_a_reader_that_leaves_ends_the_run_in_order(tmp_path):
    source = '#include <stdio.h>\nint main(void) { for (;;) puts("y"); }'
    process = start("record", "-o", tmp_path / "data", compile_program(tmp_path, "yes", source))
    assert process.stdout.readline() == "y\n"
    process.stdout.close()
    assert process.wait() == 128 + signal.SIGPIPE and info(tmp_path / "data")["complete"]


def test_a_full_disk_is_an_error():
    assert "No space" in bareperf("record", "-o", "/dev/full", "steady", status=2).stderr
    assert "No space" in bareperf("stat", "-o", "/dev/full", "true", status=2).stderr


@pytest.mark.parametrize("victim", ["SIGINT", "SIGTERM", "SIGKILL", "qemu"])
def test_a_kill_leaves_the_samples_and_nothing_else(tmp_path, victim):
    data = tmp_path / "data"
    process = start("record", "-o", data, "steady", env={**os.environ, "TMPDIR": str(tmp_path)})
    wait_for_samples(data)
    (qemu,) = children(process)
    if victim == "qemu":
        os.kill(qemu, signal.SIGKILL)
    else:
        process.send_signal(signal.Signals[victim])
    process.communicate()
    assert process.returncode == {"SIGINT": 130, "SIGTERM": 143, "SIGKILL": -9, "qemu": 3}[victim]
    wait_for(lambda: not is_running(qemu))
    assert os.listdir(tmp_path) == ["data"]
    assert share(folded(data), "steady_loop") > 90
    assert info(data)["complete"] == (victim != "SIGKILL")
