"""export --format perf: what Linux's perf then shows is what the recording holds."""

import collections
import json
import re

import guests
import pytest
from harness import PUBLIC_DATA, bareperf, folded, info
from perfdata import PerfData, perf
from snippets import assemble, boot, spin


def export(folder, *record_options):
    bareperf("record", "-o", folder / "own.data", *record_options)
    bareperf("export", folder / "own.data", "--format", "perf", "-o", folder / "perf.data")
    return folder


def ask_perf(folder, command, *args):
    done = perf(command, "-i", folder / "perf.data", *args, home=folder)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def folded_by_perf(folder):
    counts = collections.Counter()
    for sample in ask_perf(folder, "script", "-F", "comm,ip,sym", "--no-inline").split("\n\n"):
        if sample.strip():
            comm, *frames = sample.strip().splitlines()
            counts[";".join([comm.strip(), *(f.split()[1] for f in reversed(frames))])] += 1
    return counts


@pytest.fixture(scope="module")
def forked(tmp_path_factory):
    options = ["--smp", 2, "-g", "-e", "instructions", "-c", 20011, "--", "forktree"]
    return export(tmp_path_factory.mktemp("forked"), *options)


def test_perf_script_has_every_chain_of_kernel_and_programs(forked):
    assert info(forked / "own.data")["samples"] > 500
    assert folded_by_perf(forked) == folded(forked / "own.data")


def test_perf_report_has_the_samples_of_each_image(forked):
    text = ask_perf(forked, "report", "--stdio", "--no-children", "-g", "none", "-F", "sample,dso")
    rows = dict(reversed(line.split()) for line in text.splitlines() if re.match(r" +\d", line))
    for image in ("kernel.elf", "forktree"):
        assert int(rows[image]) == sum(folded(forked / "own.data", "--dsos", image).values()) > 0


@pytest.mark.parametrize("mode", ["user", "kernel"])
def test_perf_annotate_puts_samples_on_the_same_instructions(forked, mode):
    ours = bareperf("annotate", forked / "own.data", "--mode", mode, "--no-source").stdout
    symbol = ours.split()[1]
    theirs = ask_perf(forked, "annotate", "--stdio", "-n", "--no-source", symbol)
    row = re.compile(r"\s([1-9]\d*) +:? +([0-9a-f]+): ")
    assert row.findall(theirs) == row.findall(ours) != []


def test_perf_converts_an_export_to_json(forked):
    converted = forked / "perf.json"
    perf("data", "convert", "-i", forked / "perf.data", "--to-json", converted, home=forked)
    assert len(json.loads(converted.read_text())["samples"]) == info(forked / "own.data")["samples"]


def test_an_export_reads_back_the_same(forked):
    assert folded(forked / "perf.data") == folded(forked / "own.data")


# A kernel of two pages, which also runs at 4 MiB above itself, and then replaces its second page.
MOVING_KERNEL = """
    kernel
    movl $0x83, 0x10000
    movl $0x83, 0x10004
    start_paging
    call first
    call second
    call second + 0x400000
    call first
    mov $stranger, %esi
    mov $second, %edi
    mov $200, %ecx
    rep movsb
    call second
    power_off
first:
    spin 100000
    ret
stranger:
    spin 400000
    ret
    .balign 4096
second:
    .rept 40
    add $0x1234567, %eax
    .endr
    spin 150000
    ret
"""


def test_perf_names_a_kernel_that_was_measured_from_outside_as_bareperf_does(tmp_path):
    typed = "".join(f".type {name}, @function\n" for name in ("start", "first", "second"))
    command = boot(assemble(tmp_path, "kernel", typed + MOVING_KERNEL))
    _, ours = guests.record(tmp_path, "-e", "instructions", "-c", 10007, command=command)
    bareperf("export", tmp_path / "vm.data", "--format", "perf", "-o", tmp_path / "perf.data")
    theirs = collections.Counter(ask_perf(tmp_path, "script", "-F", "ip,sym").split()[1::2])
    assert {f"kernel;{name}": count for name, count in theirs.items()} == ours
    assert ours == folded(tmp_path / "perf.data")
    for name, rounds in ("first", 200_000), ("second", 300_000), ("[unknown]", 400_000):
        assert theirs[name] == pytest.approx(spin(rounds) / 10007, abs=2)


def test_modelled_events_are_marked_for_perf_and_read_back_so(tmp_path):
    export(tmp_path, "-e", "instructions,cycles", "--", "true")
    assert "virtual PMU zen4, modelled: cycles\n" in ask_perf(tmp_path, "report", "--header-only")
    back = info(tmp_path / "perf.data")
    assert [event["modelled"] for event in back["events"]] == [False, True]
    assert back["cpu_model"] == "zen4"


def test_clock_periods_become_nanoseconds(tmp_path):
    export(tmp_path, "-e", "cpu-clock", "-F", 10000, "--", "split")
    lines = ask_perf(tmp_path, "script", "-F", "time,period", "--ns").splitlines()
    times, periods = zip(*((float(t.rstrip(":")), int(p)) for t, p in map(str.split, lines)))
    assert sum(periods[1:]) / 1e9 == pytest.approx(times[-1] - times[0], rel=0.05)


@pytest.mark.skipif(not PUBLIC_DATA.is_dir(), reason=f"{PUBLIC_DATA} is absent")
def test_a_file_that_is_too_new_for_perf_can_be_converted(tmp_path):
    source = PUBLIC_DATA / "perf" / "lpd-sleep.compressed.perf.data"
    bareperf("export", source, "--format", "perf", "-o", tmp_path / "perf.data")
    script = perf("script", "-F", "ip,dso", "-i", tmp_path / "perf.data", home=tmp_path).stdout
    assert script.count("([kernel.kallsyms])") == info(source)["samples"] == 8


def test_a_pipe_and_a_full_disk_are_refused(tmp_path):
    arguments = ["export", PerfData().write(tmp_path / "d"), "--format", "perf"]
    assert "name one with -o" in bareperf(*arguments, status=2).stderr
    assert "No space left" in bareperf(*arguments, "-o", "/dev/full", status=2).stderr


def test_samples_of_a_tracepoint_go_out_without_its_fields(tmp_path):
    data = PerfData((2, 300))
    data.sample([0x1234])
    bareperf("export", data.write(tmp_path / "d"), "-f", "perf", "-o", tmp_path / "perf.data")
    assert ask_perf(tmp_path, "script", "-G", "-F", "ip").split() == ["1234"]
