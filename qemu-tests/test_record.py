"""record: known answers, loss, repeatability, and the program's own input and output."""

import os
import random
import re
import shutil
import signal
import subprocess
import time

import pytest
from harness import BUILD, bareperf, compile_program, folded, info
from measuring import chance_margin, counts, needs_kvm, share, start, wait_for

COPY = """
#include <stdio.h>
int main(int argc, char **argv)
{
    for (int c; (c = getchar()) != EOF;)
        putchar(c);
    for (int i = 0; i < argc; i++)
        fprintf(stderr, "[%s]", argv[i]);
    return argc - 1;
}
"""
# Short turns, so that both parts meet the host's changing pace alike.
MIXED = """
#define SPIN(n) __asm__ volatile("mov $" #n ", %%ecx; .p2align 6; 1: dec %%ecx; jnz 1b" ::: "ecx")
__attribute__((noipa)) static void spin_long(void) { SPIN(300000); }
__attribute__((noipa)) static void spin_short(void) { SPIN(100000); }
int main(void)
{
    for (int i = 0; i < 25000; i++) {
        spin_long();
        spin_short();
    }
}
"""
FORKTREE_UNITS = {
    "gray_code": 1,
    "xor_array": 2,
    "swap_bytes": 3,
    "mix_bits": 4,
    "histogram": 5,
    "fibonacci": 6,
    "fill_array": 7,
    "xorshift": 8,
    "sum_array": 9,
    "stride_array": 10,
    "random_numbers": 11,
}


@pytest.fixture
def data(tmp_path):
    return tmp_path / "run.data"


@pytest.mark.parametrize("event", ["cycles", "cycles:p", "ibs_op//", "ibs_fetch//", "cpu-clock"])
def test_a_known_split_comes_out_with_nothing_lost(data, event):
    period = [] if event in ("cycles", "cpu-clock") else ["-c", 20011]
    size = 400 if event == "cpu-clock" else 100
    bareperf("record", "--smp", 2, "-g", "-e", event, *period, "-o", data, "--", "split", size)
    stacks = folded(data)
    assert share(stacks, "main;path_a;leaf") == pytest.approx(50, abs=1.5)
    assert share(stacks, "main;path_b;leaf") == pytest.approx(30, abs=1.5)
    assert share(stacks, "main;path_c") == pytest.approx(20, abs=1.5)
    assert (info(data)["lost"], info(data)["complete"]) == (0, True)


def test_a_tree_of_tasks_is_named_from_its_fork_records_alone(data):
    bareperf(
        "record", "--smp", 4, "-e", "instructions:u", "-c", 10007, "-o", data, "--", "forktree"
    )
    stacks = folded(data)
    assert share(stacks, f"^forktree;({'|'.join(FORKTREE_UNITS)})$") > 99
    for function, units in FORKTREE_UNITS.items():
        assert share(stacks, f";{function}$") == pytest.approx(100 * units / 66, abs=0.5)

    dump = bareperf("script", "--show-task-events", "--show-mmap-events", data).stdout
    forked = set(re.findall(r"PERF_RECORD_FORK\((\d+):", dump))
    named = set(re.findall(r"PERF_RECORD_(?:COMM.*:|MMAP2? )(\d+)/", dump))
    assert len(forked) == 10 and len(named) == 1 and not forked & named


def test_without_inheritance_only_the_first_task_is_sampled(data):
    bareperf("record", "-i", "-e", "instructions:u", "-c", 10007, "-o", data, "--", "forktree")
    assert share(folded(data), "gray_code") > 98


def test_kept_and_lost_add_up_to_taken_when_the_reader_is_slow(data):
    period = 5000
    options = ["--realtime", "--smp", 2, "-m", "4K", "-e", "instructions:u", "-c", period]
    process = start("record", *options, "-o", data, "--", "steady", 200)
    wait_for(data.exists)
    while process.poll() is None:
        process.send_signal(signal.SIGSTOP)
        time.sleep(0.2)
        process.send_signal(signal.SIGCONT)
        time.sleep(0.02)
    assert process.returncode == 0 and " -m" in process.communicate()[1]
    summary = info(data)
    assert summary["lost"] > 0 and summary["samples"] > 0
    assert summary["samples"] + summary["lost"] == summary["taken"]
    assert summary["taken"] == pytest.approx(200e6 / period, rel=0.01)


def test_five_recordings_are_the_same_bytes_on_a_loaded_host(tmp_path):
    options = ["--smp", 4, "-g", "-e", "cycles,ibs_op//,ibs_fetch//"]
    paths = [tmp_path / f"{n}.data" for n in range(5)]
    processes = [start("record", *options, "-o", path, "--", "forktree", 500000) for path in paths]
    for process in processes:
        assert process.wait() == 0, process.communicate()[1]
    assert info(paths[0])["samples"] > 100
    assert len({path.read_bytes() for path in paths}) == 1


def test_a_moved_installation_gives_the_same_counts(tmp_path):
    moved = tmp_path / "a b,c"
    for folder in "bin", "lib":
        shutil.copytree(BUILD / folder, moved / folder, ignore=shutil.ignore_patterns("sysroot"))
    command = ["stat", "--smp", "2", "-x,", "--", "threads", "2", "1"]
    there = subprocess.run([moved / "bin/bareperf", *command], capture_output=True, text=True)
    assert there.stderr == bareperf(*command).stderr


def test_the_rate_is_that_of_f_and_periods_weigh_the_samples(data):
    bareperf("record", "-e", "branches:u", "-F", 10000, "-o", data, "--", "steady", 200)
    periods = re.findall(r"(\d+) +branches:u", bareperf("script", data).stdout)
    seconds = counts("-e", "task-clock", "--", "steady", 200)["task-clock"] / 1000
    assert len(periods) == pytest.approx(10000 * seconds, rel=0.1)
    assert sum(map(int, periods)) == pytest.approx(200e6 / 4, rel=0.01)


def test_every_software_event_can_be_sampled(data):
    bareperf("record", "-e", "cs", "-c", 1, "-o", data, "--", "pingpong", 500)
    assert info(data)["samples"] == pytest.approx(1000, abs=10)
    bareperf("record", "-e", "faults", "-c", 1, "-o", data, "--", "chase", 4096, 1)
    assert 1024 <= info(data)["samples"] < 1100
    bareperf("record", "-e", "task-clock", "-c", "2M", "-o", data, "--", "steady", 100)
    assert info(data)["samples"] == pytest.approx(50, abs=2)


def test_a_duration_is_an_ordinary_end(data):
    bareperf("record", "--duration", 0.05, "-o", data, "--", "steady")
    assert info(data)["complete"] and info(data)["samples"] == pytest.approx(200, rel=0.1)


def test_a_flight_recorder_keeps_the_end(data):
    bareperf("record", "--overwrite", "-m", "8K", "-c", 10007, "-o", data, "--", "forker", 20)
    assert 0 < info(data)["samples"] < info(data)["taken"] / 2
    assert share(folded(data), "^forker;(child|parent)_work") > 40


def test_arguments_input_output_and_status_pass_through(tmp_path, data):
    program = compile_program(tmp_path, "a b,c", COPY)
    text = "".join(f"line {n}\n" for n in range(2000))
    done = bareperf("record", "-q", "-o", data, program, "", "-x y", input=text, status=2)
    assert done.stdout == text
    assert done.stderr == "[a b,c][][-x y]"


def test_a_recording_on_standard_output_has_it_to_itself(tmp_path, data):
    program = compile_program(tmp_path, "copy", COPY)
    with data.open("wb") as output:
        process = start("record", "-o", "-", program, stdin=subprocess.PIPE, stdout=output)
    assert "some text" in process.communicate("some text")[1] and info(data)["complete"]


def test_the_pace_of_input_and_output_changes_nothing(tmp_path):
    program = compile_program(tmp_path, "copy", COPY)
    text = random.Random(1).randbytes(75000).hex()
    source = tmp_path / "input"
    source.write_text(text)
    with source.open() as stdin:
        bareperf("record", "-o", tmp_path / "fast", "--", program, stdin=stdin)

    feeder = subprocess.Popen(
        ["dd", f"if={source}", "bs=777", "status=none"], stdout=subprocess.PIPE
    )
    slow = start("record", "-o", tmp_path / "slow", "--", program, stdin=feeder.stdout)
    feeder.stdout.close()
    time.sleep(2)  # for the pipes to fill
    assert slow.communicate()[0] == text and feeder.wait() == 0
    assert (tmp_path / "slow").read_bytes() == (tmp_path / "fast").read_bytes()


def test_an_earlier_recording_is_kept(tmp_path):
    (tmp_path / "bareperf.data").write_text("precious")
    bareperf("record", "-e", "nonsense", "--", "true", cwd=tmp_path, status=2)
    assert os.listdir(tmp_path) == ["bareperf.data"]
    bareperf("record", "--", "true", cwd=tmp_path)
    assert (tmp_path / "bareperf.data.old").read_text() == "precious"


@pytest.mark.slow
@needs_kvm
def test_under_kvm_a_known_split_comes_out(tmp_path, data):
    program = compile_program(tmp_path, "mixed", MIXED)
    bareperf("record", "--accel", "kvm", "-F", 500, "-o", data, "--", program)
    stacks = {path: n for path, n in folded(data).items() if path.endswith(("long", "short"))}
    assert share(stacks, "long") == pytest.approx(75, abs=chance_margin(75, sum(stacks.values())))


@pytest.mark.parametrize("spelling", [["-go"], ["-g", "--outp"]])
def test_the_command_is_kept_whole_but_for_its_output(tmp_path, spelling):
    bareperf("record", "--smp=2", *spelling, "out", "true", "-o", "out", "a b", cwd=tmp_path)
    facts = info(tmp_path / "out")
    assert facts["command_line"] == "bareperf record --smp 2 -g -- true -o out 'a b'"
    assert facts["settings"]["cpus"] == [0, 1]


@pytest.mark.parametrize("model", ["zen2", "zen4", "skylake"])
@pytest.mark.parametrize("events", ["instructions:k", "instructions:k,instructions:u"])
def test_a_kernel_event_that_overflows_on_the_way_out_is_sampled(tmp_path, data, model, events):
    source = "int getpid(void); int main(void) { for (int i = 0; i < 50000; i++) getpid(); }"
    program = compile_program(tmp_path, "calls", source)
    bareperf("record", "--cpu-model", model, "-e", events, "-c", 10007, "-o", data, program)
    kernel = info(data)["events"][0]
    assert kernel["samples"] == pytest.approx(kernel["count"] / 10007, abs=2)


def test_a_clock_that_only_the_tick_samples_says_so(tmp_path):
    done = bareperf("record", "-e", "cpu-clock", "--cpu-model", "zen2", "true", cwd=tmp_path)
    assert "cpu-clock is sampled at the kernel's tick" in done.stderr


@pytest.mark.parametrize("model", ["zen4", "skylake"])
def test_a_clock_is_sampled_faster_than_the_tick(data, model):
    # 20 million instructions take 20 ms, and so give 400 samples at 20,000 a second.
    options = ("-e", "task-clock", "-c", 50_000, "--cpu-model", model)
    done = bareperf("record", *options, "-o", data, "--", "steady", 20)
    assert "tick" not in done.stderr
    assert info(data)["samples"] == pytest.approx(400, abs=4)
