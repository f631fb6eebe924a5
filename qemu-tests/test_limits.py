"""The rows of docs/limits.md, each from the far side, under a cap on memory and CPU time."""

import json
import resource
import subprocess

import chunks
import pytest
from chunks import ALONE, CHAIN, COMM, FORK, MMAP, TASK, escape, fields, number
from harness import BAREPERF, bareperf, compile_program, folded
from perfdata import PerfData

MIB = 1 << 20
SEVEN_LEFT_OUT = " 7 records malformed or past a limit"


def cap(memory):
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def capped(*args, memory=512 * MIB, **options):
    return bareperf(*args, preexec_fn=lambda: cap(memory), **options)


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
        ("record -m 1K true", "the least is 4096"),
        ("record true " + "x" * 8200, "more than 8168 bytes"),
        ("record --model-set l1d.size=32M true", f"to {2**24}"),
        ("record --model-set l2.size=512M true", f"to {2**28}"),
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


def recording(path, blocks, cpus=1, events=1, names=(), chains=False):
    description = {"machine": {"cpus": cpus}, "events": [{"period": 1}] * events}
    return chunks.write(
        path, blocks, {**description, "settings": {"flags": hex(4 * chains)}}, names
    )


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


def test_the_maps_of_all_processes_together_have_a_limit(tmp_path):
    """It is 128 times the parent's. A child that maps anything takes a copy, and one more."""
    maps = [escape(TASK | ALONE | MMAP, 1, 1, 0, n << 4, 8, 0, 0, 0) for n in range(2**15)]
    for child in range(2, 2 + 126 + 7):
        maps.append(escape(TASK | ALONE | FORK, child, child, 0, 1, 1))
        maps.append(escape(ALONE | MMAP, 0, 1 << 30, 8, 0, 0, 0))
    assert SEVEN_LEFT_OUT in capped("info", recording(tmp_path / "data", in_blocks(maps))).stderr


def functions(count, size, name):
    """The chunks of an image that serves with no map, whose functions all have one name."""
    yield chunks.pack(
        chunks.IMAGE, fields(0, b"image", b"", b"", b"", 1, 1, 0, 1, 0, 2**40, 0, 0)
    )
    symbols = (fields(0, n * size, size, name, 0) for n in range(count))
    while batch := b"".join(symbol for _, symbol in zip(range(10), symbols)):
        yield chunks.pack(chunks.SYMBOLS, batch)


def test_a_long_name_is_cut(tmp_path):
    data = recording(tmp_path / "data", [b"\0\2\0"], names=functions(1, 16, b"x" * 5000))
    assert folded(data) == {"kernel;" + "x" * 4096: 1}


def test_symbols_past_the_limit_are_left_out_and_counted(tmp_path):
    count = 256 * MIB // 4096
    first_and_last = b"\0\0\0\0" + number(2 * (count - 1)) + b"\0"
    data = recording(tmp_path / "data", [first_and_last], names=functions(count, 1, b"x" * 4096))
    done = capped("export", data)
    assert done.stdout == f"kernel;[unknown] 1\nkernel;{'x' * 4096} 1\n"
    assert "past a limit" in done.stderr


def test_the_longest_chain_of_perf_is_whole_but_its_tree_is_cut(tmp_path):
    file = PerfData()
    file.sample(range(0x1000, 0x1000 + 8000))
    data = file.write(tmp_path / "perf.data")
    assert capped("script", data).stdout.count("\n\t") == 8000
    report = json.loads(capped("report", "--no-children", "--json", data).stdout)
    assert [branch["depth"] for branch in report["events"][0]["rows"][0]["tree"]] == [*range(2048)]


def new_addresses(blocks):
    return (b"\0" + number(n << 20) + b"\0" + b"\0\2\0" * 1249 for n in range(blocks))


@pytest.mark.parametrize("view", ["script", "report -s address,mode", "report -s address --json"])
def test_a_long_name_is_not_kept_for_each_address(tmp_path, view):
    """Their text comes to 256 MB."""
    data = recording(tmp_path / "data", new_addresses(50), names=functions(1, 2**40, b"x" * 4096))
    command = [BAREPERF, *view.split(), data]
    subprocess.run(
        command, stdout=subprocess.DEVNULL, preexec_fn=lambda: cap(160 * MIB), check=True
    )


@pytest.fixture(scope="module")
def sprawl(tmp_path_factory):
    """Ten million samples, each at an address of its own, in well under a megabyte."""
    path = recording(tmp_path_factory.mktemp("sprawl") / "data", new_addresses(8000))
    assert path.stat().st_size < MIB
    return path


@pytest.mark.slow
@pytest.mark.parametrize("view", ["info", "report -E 5", "export --format html -o /dev/null"])
def test_a_small_file_cannot_take_much_memory(sprawl, view):
    assert_refused("far more memory", *view.split(), sprawl)


def test_many_events_cannot_make_each_row_large(tmp_path):
    data = recording(tmp_path / "data", [b"\0\2\0" * 1250] * 50, events=4096)
    assert_refused("far more memory", "report", data)


def test_nor_the_rows_of_callers(tmp_path):
    chains = (
        b"".join(n.to_bytes(3, "little") for n in range(k, k + 600)) for k in range(1, 9000, 600)
    )
    blocks = (escape(CHAIN, b"\0" + chain) + b"\0\2\0" for chain in chains)
    data = recording(tmp_path / "data", blocks, events=4096, chains=True)
    assert_refused("far more memory", "report", data)


def through_a_pipe(data, *args, **options):
    with subprocess.Popen(["cat", data], stdout=subprocess.PIPE) as cat:
        return capped(*args, "-", stdin=cat.stdout, **options)


def test_names_of_tasks_cannot_take_much_memory_even_through_a_pipe(tmp_path):
    """Each is 16,000 bytes when it is made printable."""
    names = (escape(ALONE | COMM, 0, 0, b"%d" % n + b"\1" * 4000) for n in range(10_000))
    data = recording(tmp_path / "data", names)
    assert data.stat().st_size < MIB
    assert "add --unlimited" in through_a_pipe(data, "info", status=2).stderr
    assert "10000 comm" in through_a_pipe(data, "info", "--unlimited").stdout


def test_a_piped_perf_data_has_the_same_limit(tmp_path):
    file = PerfData(*[(0, 0)] * 4096)
    for address in range(1, 3000):
        file.sample([address])
    (tmp_path / "data").write_bytes(file.pipe_form())
    assert "far more memory" in through_a_pipe(tmp_path / "data", "report", status=2).stderr
