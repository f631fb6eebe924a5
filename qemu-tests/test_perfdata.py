"""Reading perf.data. Linux's perf is the judge of real files; made ones have known answers."""

import collections
import os
import random
import re
import struct
import subprocess

import pytest
from harness import BAREPERF, PUBLIC_DATA, bareperf, folded, info
from perfdata import CYCLES, INSTRUCTIONS, KERNEL, LOST, SAMPLE_TYPE
from perfdata import PerfData, Program, perf, record, words

PUBLIC = PUBLIC_DATA / "perf"
needs_public_data = pytest.mark.skipif(not PUBLIC.is_dir(), reason=f"{PUBLIC} is absent")
SCRIPT_LINE = re.compile(
    r"^\s*(?P<comm>.+?)\s+(?P<tid>-?\d+)\s+(?:\[\d+\]\s+)?(?P<time>\d+\.\d+):\s+(?P<period>\d+)"
    r"\s+(?P<event>\S+):\s+(?P<address>[0-9a-f]+) (?P<symbol>.*) \((?P<image>.*)\)$"
)
SPINNER = """
    #include <sys/wait.h>
    #include <time.h>
    #include <unistd.h>
    __attribute__((noipa)) void inner(void) { for (volatile int i = 0; i < 1000000; i++); }
    __attribute__((noipa)) void outer(void) { inner(); asm(""); }
    int main(void) {
        for (fork(); clock() < 200000; getppid()) outer();
        wait(0);
    }
"""


def samples_in(script, *fields):
    found = filter(None, map(SCRIPT_LINE.match, script.splitlines()))
    return [tuple(match[field] for field in fields) for match in found]


def split(script):
    """Samples and weight by event, command and image. perf shows a module by its file."""
    counts = collections.Counter()
    for event, comm, image, period in samples_in(script, "event", "comm", "image", "period"):
        image = re.sub(r".*/(.*)\.ko$", lambda module: f"[{module[1].replace('-', '_')}]", image)
        counts[event, comm, image, "samples"] += 1
        counts[event, comm, image, "weight"] += int(period)
    return counts


def perf_script(path, home):
    fields = "comm,tid,time,period,event,ip,sym,dso"
    return perf("script", "-G", "-F", fields, "-i", path, home=home).stdout


@needs_public_data
@pytest.mark.parametrize("name", sorted(path.name for path in PUBLIC.glob("quipper-*")) or [""])
def test_real_files_split_as_perf_splits_them(name, tmp_path):
    expected = split(perf_script(PUBLIC / name, tmp_path))
    assert expected
    assert split(bareperf("script", "-G", PUBLIC / name).stdout) == expected
    assert info(PUBLIC / name)["complete"]


def for_old_perf(content):
    """The same file with 128-byte attrs, the older compressed record, and no features."""
    entry_size, attrs, attrs_size, start, size = struct.unpack_from("<5Q", content, 16)
    assert attrs_size == entry_size
    attr = content[attrs : attrs + 4] + struct.pack("<I", 128) + content[attrs + 8 : attrs + 128]
    data, position = b"", start
    while position < start + size:
        kind, _, length, packed = struct.unpack_from("<IHHQ", content, position)
        if kind == 83:
            data += record(81, 0, content[position + 16 : position + 16 + packed])
        elif kind < 64 or kind == 81:
            data += content[position : position + length]
        position += length
    # Only the feature that says "zstd", with room for 1 MiB a record.
    header = words(104, 144, 104, 144, 248, len(data), 0, 0, 1 << 27, 0, 0, 0)
    feature = words(248 + len(data) + 16, 20) + struct.pack("<5I", 0, 1, 1, 1, 1 << 20)
    return b"PERFILE2" + header + attr + words(0, 0) + data + feature


@needs_public_data
@pytest.mark.parametrize("name", ["", ".compressed", ".compressed2", ".compressed.pipe"])
def test_files_of_a_newer_perf_hold_what_perf_finds_once_it_can_read_them(name, tmp_path):
    path = PUBLIC / f"lpd-sleep{name}.perf.data"
    content = path.read_bytes()
    (tmp_path / "old").write_bytes(content if "pipe" in name else for_old_perf(content))
    fields = ("tid", "time", "period", "address", "image")
    expected = samples_in(perf_script(tmp_path / "old", tmp_path), *fields)
    assert len(expected) >= 7
    assert samples_in(bareperf("script", path).stdout, *fields) == expected


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Program.of_names(tmp_path_factory.mktemp("program") / "demo", ["main", "f", "g"])


def simple(program, samples=3, **options):
    data = PerfData(CYCLES, INSTRUCTIONS, **options)
    data.start(1, program)
    for _ in range(samples):
        data.sample(program.chain("main;f"))
    return data


def through_a_pipe(content, *args):
    done = subprocess.run([BAREPERF, *args, "-"], input=content, capture_output=True, timeout=60)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("attr_size", [64, 112, 136, 1024])
@pytest.mark.parametrize("form", [PerfData.file_form, PerfData.pipe_form])
def test_both_forms_are_read_from_a_pipe_with_any_attr_size(program, form, attr_size):
    content = form(simple(program, attr_size=attr_size))
    assert through_a_pipe(content, "export", "--format", "folded") == (0, "demo;main;f 3\n", "")


@pytest.mark.parametrize("options", [[], ["-z"], ["-z", "-o", "-"], ["-e", "{cpu-clock,cs}:S"]])
def test_what_perf_records_here_has_perfs_names(tmp_path, options):
    (tmp_path / "spin.c").write_text(SPINNER)
    flags = ["-O1", "-fno-omit-frame-pointer"]
    subprocess.run(["gcc", *flags, "spin.c", "-o", "spin"], cwd=tmp_path, check=True)
    events = [] if "-e" in options else ["-e", "cpu-clock"]
    output = [] if "-o" in options else ["-o", "perf.data"]
    command = ["perf", "record", "-g", "-c", "100000", *events, *options, *output, "./spin"]
    environment = {**os.environ, "HOME": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, timeout=60)
    if done.returncode:
        pytest.skip(f"perf cannot record here: {done.stderr.decode()}")
    data = tmp_path / "perf.data"
    if "-" in options:
        data.write_bytes(done.stdout)
    fields = ("comm", "tid", "time", "period", "address")
    ours = bareperf("script", "-G", data, env=environment).stdout
    theirs = perf_script(data, tmp_path)
    assert sorted(samples_in(ours, *fields)) == sorted(samples_in(theirs, *fields))
    assert ours.count(" inner") == theirs.count(" inner") > 100
    nameless = "[unknown] ([kernel.kallsyms])"
    assert ours.count(nameless) == theirs.count(nameless)
    assert max(folded(data).items(), key=lambda row: row[1])[0].endswith("main;outer;inner")


def test_records_are_merged_by_time_across_rounds(program, tmp_path):
    data = simple(program, samples=0)
    for time in (10_000, 30_000, 50_000):
        data.sample(program.chain("f"), time=time)
    data.end_round()
    data.sample(program.chain("g"), cpu=1, time=20_000)
    data.comm(1, "later", time=40_000)
    data.end_round()
    done = bareperf("script", "-G", data.write(tmp_path / "d"))
    times = ["0.000010", "0.000020", "0.000030", "0.000050"]
    assert samples_in(done.stdout, "time", "comm") == list(zip(times, ["demo"] * 3 + ["later"]))
    assert "order" not in done.stderr


def test_a_file_with_no_rounds_is_read_in_bounded_memory(program):
    data = simple(program, samples=0)
    head = data.pipe_form()
    data.sample([1] * 8000)
    command = ["prlimit", f"--data={200 << 20}", BAREPERF, "info", "--json", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdin.write(head)
        for _ in range(6000):  # 384 MB
            child.stdin.write(data.records[-1])
        output, _ = child.communicate()
    assert re.search(rb'"samples": ?6000\b', output)


@pytest.mark.parametrize("finished", [True, False])
def test_a_cut_file_gives_every_whole_sample(program, tmp_path, finished):
    data = simple(program, samples=100)
    content = bytearray(data.file_form())
    start, size = struct.unpack_from("<QQ", content, 40)
    if not finished:
        content[48:56] = bytes(8)
    (tmp_path / "d").write_bytes(content[: start + size - 25 * len(data.records[-1]) + 5])
    done = bareperf("export", "--format", "folded", tmp_path / "d")
    assert done.stdout == "demo;main;f 75\n"
    assert "cut short" in done.stderr
    assert not info(tmp_path / "d")["complete"]


def test_a_hole_and_unknown_records_are_stepped_over(program, tmp_path):
    data = simple(program)
    data.records += [bytes(4096), record(50, 0, words(1)), record(120, 0, words(1))]
    data.sample(program.chain("main;g"))
    done = bareperf("export", "--format", "folded", data.write(tmp_path / "d"))
    assert done.stdout == "demo;main;f 3\ndemo;main;g 1\n"
    assert "4096 bytes were skipped" in done.stderr


def test_a_chain_longer_than_its_record_costs_only_that_sample(program, tmp_path):
    data = simple(program)
    data.records[-1] = data.records[-1].replace(words(3, 2**64 - 512), words(2**61 + 1, 0))
    done = bareperf("export", "--format", "folded", data.write(tmp_path / "d"))
    assert done.stdout == "demo;main;f 2\n"
    assert "1 record malformed" in done.stderr


def test_hostile_numbers_never_crash_or_hang(program):
    chance = random.Random(1)
    for form in [PerfData.file_form, PerfData.pipe_form] * 60:
        content = bytearray(form(simple(program)))
        for _ in range(4):
            value = chance.choice(
                [0, 1, 9, 2**16 - 1, 2**31, 2**32 - 1, 2**61 + 1, 2**64 - 1]
            )
            struct.pack_into("<Q", content, chance.randrange(8, len(content) - 8, 2), value)
        assert through_a_pipe(bytes(content), "export", "--format", "folded")[0] in (0, 2)


def test_lost_records_are_counted(program, tmp_path):
    data = simple(program)
    data.add(LOST, words(1, 40))
    data.add(LOST, words(1, 2))
    assert info(data.write(tmp_path / "d"))["lost"] == 42


@pytest.mark.parametrize(
    "recorded_id, moved, names",
    [
        (b"\xab" * 20, 0, ["schedule", "ext4_read"]),
        (b"\xab" * 20, 0x200000, ["schedule", "[unknown]"]),
        (b"\xcd" * 20, 0, ["[unknown]", "[unknown]"]),
    ],
)
def test_kallsyms_serves_only_the_kernel_that_ran(tmp_path, recorded_id, moved, names):
    text, module = 0xFFFFFFFF81000000, 0xFFFFFFFFC0000000
    cache = tmp_path / ".debug" / ".build-id" / "ab" / ("ab" * 19)
    cache.mkdir(parents=True)
    lines = [f"{text:x} T _text", f"{text + 256:x} T schedule", f"{text + 512:x} T _etext"]
    (cache / "kallsyms").write_text("\n".join(lines + [f"{module:x} t ext4_read\t[ext4]\n"]))
    data = PerfData()
    data.identify("[kernel.kallsyms]", recorded_id, KERNEL)
    data.map(-1, "[kernel.kallsyms]_text", text + moved, 512, text + moved)
    data.map(-1, "/lib/modules/6.1/ext4.ko.xz", module, 4096)
    for address in (text + moved + 260, module + 8):
        data.sample([address], mode=KERNEL)
    script = bareperf("script", "-G", data.write(tmp_path / "d"), env={"HOME": str(tmp_path)})
    found = samples_in(script.stdout, "symbol", "image")
    assert [symbol.split("+")[0] for symbol, _ in found] == names
    assert [image for _, image in found] == ["[kernel.kallsyms]", "[ext4]"]


def test_a_deleted_program_is_named_from_perfs_cache(tmp_path):
    gone = Program.of_names(tmp_path / "demo", ["main", "f"])
    data = simple(gone).write(tmp_path / "d")
    assert perf("buildid-cache", "--add", gone.path, home=tmp_path).returncode == 0
    gone.path.unlink()
    done = bareperf("export", "--format", "folded", data, env={"HOME": str(tmp_path)})
    assert done.stdout == "demo;main;f 3\n"


def test_what_is_not_read_is_said(program):
    content = simple(program).file_form()
    with_stacks = content.replace(words(SAMPLE_TYPE), words(SAMPLE_TYPE | 1 << 13))
    assert "--call-graph fp" in through_a_pipe(with_stacks, "info")[2]
    of_threads = content[:75] + bytes([content[75] | 1]) + content[76:]  # feature 24
    status, _, message = through_a_pipe(of_threads, "info")
    assert status == 2 and "--threads" in message


def test_a_given_vmlinux_follows_the_kernel_to_where_it_was_loaded(tmp_path):
    text, moved = 0xFFFFFFFF81000000, 0x1C00000
    linux = Program.of_names(tmp_path / "vmlinux", ["_text", "schedule"], f"-Wl,-Ttext={text:#x}")
    data = PerfData()
    data.identify("[kernel.kallsyms]", linux.build_id, KERNEL)
    data.map(-1, "[kernel.kallsyms]_text", text + moved, 32, text + moved)
    data.sample([linux.symbols["schedule"] + moved], mode=KERNEL)
    assert folded(data.write(tmp_path / "d"), "--image", linux.path) == {":1;schedule": 1}
