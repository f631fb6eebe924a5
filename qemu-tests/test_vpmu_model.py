"""What is modelled, judged by Cachegrind and by workloads whose behaviour is known."""

import re
import subprocess
from collections import Counter

import fetched
import patterns
import pytest
from guests import with_x2apic
from harness import bareperf
from measuring import counts


def user_counts(events, *arguments):
    """The events' counts in user mode, in their order."""
    names = ",".join(f"{event}:u" for event in events)
    return list(counts("-e", names, *arguments).values())


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return patterns.build(tmp_path_factory.mktemp("patterns"))


@pytest.mark.slow
@pytest.mark.parametrize("name", patterns.NAMES)
def test_misses_agree_with_cachegrind(tmp_path, programs, name):
    def theirs(passes):
        output = tmp_path / "cachegrind.out"
        command = patterns.cachegrind(programs, output, name, passes)
        subprocess.run(command, check=True, capture_output=True)
        names, totals = re.findall(r"^(?:events|summary): (.*)", output.read_text(), re.M)
        total = dict(zip(names.split(), map(int, totals.split())))
        return total["D1mr"] + total["D1mw"], total["DLmr"] + total["DLmw"] + total["ILmr"]

    def ours(passes):
        run = [*patterns.AS_CACHEGRIND, "--", programs.reference, name, passes]
        return user_counts(["L1-dcache-load-misses", "cache-misses"], *run)

    # The first pass has the first touches, and both sides' start-up.
    expected, counted = ([b - a for a, b in zip(run(1), run(3))] for run in (theirs, ours))
    print(f"{name}: Cachegrind {expected}, the model {counted}")
    assert min(expected) > 10_000
    assert counted == pytest.approx(expected, rel=0.02)


def samples_by_symbol(recording):
    return Counter(re.findall(r" (\w+)\+0x", bareperf("script", recording).stdout))


@pytest.mark.parametrize("model", ["zen4", "skylake"])
def test_a_random_branch_misses_half_the_time_and_a_regular_one_hardly_ever(tmp_path, model):
    rounds, period = 200_000, 100
    run = ["--cpu-model", model, "-e", "branch-misses:u", "-c", period, "--", "branchy", rounds]
    bareperf("record", "-o", tmp_path / "r", *run)
    samples = samples_by_symbol(tmp_path / "r")

    assert samples["random_branch"] * period == pytest.approx(rounds / 2, rel=0.03)
    assert samples["regular_branch"] <= 1


def ibs_samples(recording, symbol):
    """Each op sample in a function, as its offset and the text of its fields."""
    text = bareperf("script", "-D", recording).stdout
    pieces = re.split(r"^.* (\w+)\+0x(\w+) .*\n", text, flags=re.M)
    rows = zip(pieces[1::3], pieces[2::3], pieces[3::3])
    return [(int(offset, 16), fields) for name, offset, fields in rows if name == symbol]


def source_of(fields):
    if "DcMiss 0" in fields:
        return "L1"
    return "L2" if " L2Miss 0" in fields else re.search(r"DataSrc \d+=(\w+)", fields)[1]


# Zen 4's first two levels hold 32 KiB and 1 MiB. The third is made small, to keep this short.
@pytest.mark.parametrize("kib, source", [(16, "L1"), (256, "L2"), (3072, "L3"), (16384, "DRAM")])
def test_ibs_follows_a_pointer_chase_from_l1_to_memory(tmp_path, kib, source):
    run = ["--model-set", "l3.size=8M", "-e", "ibs_op/cnt_ctl=1/", "-c", 4096, "--", "chase", kib]
    bareperf("record", "-o", tmp_path / "r", *run, 600_000)
    samples = ibs_samples(tmp_path / "r", "chase")
    offsets = Counter(offset for offset, _ in samples)
    loads = [(offset, fields) for offset, fields in samples if "LdOp 1" in fields]
    sources = Counter(source_of(fields) for _, fields in loads)

    assert {offset for offset, _ in loads} == {min(offsets)}
    assert sources[source] > 0.85 * len(loads), sources
    # Counting ops, each of the loop's three instructions is as likely, whatever it costs.
    for _, times in offsets.most_common(3):
        assert times == pytest.approx(len(samples) / 3, rel=0.2)


def test_ibs_by_cycles_lands_on_the_load_that_misses(tmp_path):
    run = ["-e", "ibs_op//", "-c", 50_000, "--", "chase", 4096, 300_000]
    bareperf("record", "-o", tmp_path / "r", *run)
    samples = ibs_samples(tmp_path / "r", "chase")

    # A step is 3 cycles, and 46 or more for the miss.
    assert sum("DcMiss 1" in fields for _, fields in samples) > 0.9 * len(samples) > 200


@pytest.mark.parametrize("event", ["instructions", "branch-misses", "L1-dcache-load-misses"])
def test_a_count_is_the_same_alone_as_beside_others(event):
    run = ["--", "chase", 256, 100_000]
    others = ["cycles", "branches", "dTLB-load-misses"]
    (alone,), beside = user_counts([event], *run), user_counts([event, *others], *run)[0]

    # The kernel has more counters to switch, which leaves its own trace in what is modelled.
    assert beside == (alone if event == "instructions" else pytest.approx(alone, rel=0.001, abs=20))


def test_every_output_marks_a_modelled_event_and_no_other(tmp_path):
    path = tmp_path / "r"
    views = [["report"], ["info"], ["script"], ["annotate"], ["diff", path]]
    views += [[*view, "--json"] for view in views]
    views += [["export", "-o", "-", "--format", name] for name in ("folded", "html")]

    for event, modelled in [("cycles", True), ("instructions", False)]:
        bareperf("record", "-o", path, "-e", f"{event}:u", "-c", 20_000, "--", "chase", 16, 100_000)
        for view in views:
            done = bareperf(*view, path)
            mark = re.search(
                r'\(modelled\)|is modelled|"modelled": ?true', done.stdout + done.stderr
            )
            assert bool(mark) == modelled, view


@pytest.mark.slow
@pytest.mark.newer_qemu
@pytest.mark.parametrize("version", [10, 11])
def test_newer_qemus_count_alike_and_repeat(tmp_path, version):
    """On these the kernel can have an x2APIC, and reads its timer in the middle of a block."""
    qemu = ["--qemu", with_x2apic(tmp_path, fetched.qemu(version))]
    events = ["instructions", "branches", "L1-dcache-loads"]
    assert user_counts(events, *qemu, "--", "split") == user_counts(events, "--", "split")

    for name in "ab":
        run = ["--smp", 4, "-g", "-e", "ibs_op//,ibs_fetch//", "--", "forktree"]
        bareperf("record", *qemu, "-o", tmp_path / name, *run)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
