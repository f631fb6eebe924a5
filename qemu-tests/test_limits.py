"""The rows of docs/limits.md, each from the far side, under a cap on memory and CPU time."""

import json
import resource
import struct

import chunks
import pytest
from harness import bareperf, compile_program, folded

MIB = 1 << 20
SEVEN_LEFT_OUT = " 7 records malformed or past a limit"
ESCAPE, TASK, ALONE, COMM, MMAP = b"\xff", 1 << 3, 1 << 10, 1 << 13, 1 << 14


def capped(*args, memory=512 * MIB, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return bareperf(*args, preexec_fn=cap, **options)


def assert_refused(words, *args, **options):
    done = capped(*args, status=2, **options)
    assert words in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "line, words",
    [
        ("record --smp 17 true", "the most is 16"),
        ("stat -e " + "cs," * 64 + "cs true", "number 65"),
        ("stat -e " + "{" * 100_000 + " true", "column"),
        ("stat --target mem:absent -p 1-65", "at most 64 ids"),
        ("stat --target mem:absent -p 1-4000000", "at most 65536 numbers"),
        (f"record -c {2**47 + 1} true", f"the most is {2**47}"),
        ("record -m 2G true", f"the most is {2**30}"),
        ("record true " + "x" * 8200, "more than 8168 bytes"),
        ("record --model-set l3.size=2G true", f"to {2**30}"),
        ("record --cpu-model /dev/zero true", "at most 16 MiB"),
        ("check --baseline b --update --suite /dev/zero", "not text"),
    ],
    ids=lambda text: text[:40],
)
def test_a_command_line_past_a_limit_is_refused(tmp_path, line, words):
    # Some come once the CPU is known, and QEMU reserves gigabytes that it never touches.
    assert_refused(words, *line.split(), cwd=tmp_path, memory=4096 * MIB)


def test_a_suite_past_its_limits_is_refused(tmp_path):
    suite = tmp_path / "suite"
    check = ["check", "--suite", suite, "--baseline", tmp_path / "baseline", "--update"]
    suite.write_text("".join(f"[b{n}]\ncommand = true\n" for n in range(10_001)))
    assert_refused("at most 10000 benchmarks", *check)
    suite.write_text("\n" * 4_000_001)
    assert_refused("more than 4000000 lines", *check)


OVERSTEPPER = """
#include <bareperf.h>
#include <string.h>
__attribute__((noipa)) static int dive(int depth)
{
    volatile int spins = depth ? dive(depth - 1) : 0;
    while (!depth && spins < 100000)
        spins++;
    return spins;
}
int main(void)
{
    static char text[1000];
    memset(text, 'x', sizeof text - 1);
    bareperf_region_begin(text);
    dive(5000);
    bareperf_region_end();
    return bareperf_emit(1, text, 512) != 0 || bareperf_emit(1, text, 513) == 0 ||
           bareperf_label_samples(1, text, 64) != 0 || bareperf_label_samples(1, text, 65) == 0;
}
"""


def test_a_program_past_a_limit_is_refused_or_cut(tmp_path):
    program, data = compile_program(tmp_path, "overstepper", OVERSTEPPER), tmp_path / "data"
    bareperf("record", "-g", "-e", "instructions:u", "-c", 50_000, "-o", data, program)
    assert 500 <= max(path.count(";dive") for path in folded(data)) <= 2048 // 3
    assert "cut short" in capped("report", "-g", "none", data).stderr
    counted = bareperf("stat", "-e", "instructions", program).stderr
    assert "x" * 63 in counted and "x" * 64 not in counted


def number(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + number(value >> 7)


def escape(mask, *numbers):
    section = b"".join(map(number, numbers))
    return ESCAPE + number(mask) + number(len(section)) + section


def recording(path, blocks, cpus=1, events=1):
    """Each block is given as its records."""
    machine = {"cpus": cpus, "clock_hz": 10**9, "kernel_base": hex(1 << 63)}
    description = json.dumps({"machine": machine, "events": [{"period": 1}] * events})
    parts = [chunks.PREAMBLE, chunks.pack(chunks.DESCRIPTION, description.encode())]
    for sequence, records in enumerate(blocks):
        header = struct.pack("<IHHQQ16x", sequence, 0, len(records), sequence, sequence + 1)
        parts.append(chunks.pack(chunks.BLOCK, header + records))
    path.write_bytes(b"".join(parts) + chunks.pack(chunks.END, b"{}"))
    return path


@pytest.mark.parametrize("excess", [{"cpus": 8193}, {"events": 4097}])
def test_a_description_past_a_limit_is_refused(tmp_path, excess):
    assert_refused("1 to 8192 CPUs", "report", recording(tmp_path / "data", [], **excess))


def in_blocks(records, each=200):
    return (b"".join(records[at : at + each]) for at in range(0, len(records), each))


def test_tasks_past_the_limit_are_left_out_and_counted(tmp_path):
    names = [escape(TASK | ALONE | COMM, n, n, 0, 0, 0) for n in range(1, 2**18 + 8)]
    assert SEVEN_LEFT_OUT in capped("info", recording(tmp_path / "data", in_blocks(names))).stderr


def test_maps_past_the_limit_are_left_out_and_counted(tmp_path):
    maps = [escape(TASK | ALONE | MMAP, 1, 1, 0, n << 4, 8, 0, 0, 0) for n in range(2**16 + 7)]
    assert SEVEN_LEFT_OUT in capped("info", recording(tmp_path / "data", in_blocks(maps))).stderr


@pytest.fixture(scope="module")
def sprawl(tmp_path_factory):
    """Ten million samples, each at an address of its own, in well under a megabyte."""
    blocks = (b"\0" + number(n << 20) + b"\0" + b"\0\2\0" * 1249 for n in range(8000))
    path = recording(tmp_path_factory.mktemp("sprawl") / "data", blocks)
    assert path.stat().st_size < MIB
    return path


@pytest.mark.slow
@pytest.mark.parametrize("view", ["info", "report -E 5", "export --format html -o /dev/null"])
def test_a_small_file_cannot_take_much_memory(sprawl, view):
    assert_refused("far more memory", *view.split(), sprawl)


def test_many_events_cannot_make_each_row_large(tmp_path):
    data = recording(tmp_path / "data", [b"\0\2\0" * 1250] * 50, events=4096)
    assert_refused("far more memory", "report", data)
