"""NMIs at every kind of instruction in the kernel: nothing breaks, and no call chain is wrong."""

import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from harness import LIBDIR, bareperf, folded

CHECK = "nmis_disturb_nothing"
STUBS = {"vector_stubs", "trap_entry", "syscall_entry", "task_entry", "switch_stacks"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("nmis") / "nmis"
    bareperf("cc", "-O2", "-g", Path(__file__).parent / "kernel-checks" / "nmis.c", "-o", path)
    return path


def record(program, recording, *options):
    done = bareperf(
        "record", "-g", "--smp", 2, "--timeout", 60, *options, "-o", recording, "--", program, CHECK
    )
    assert done.stdout == f"{CHECK} passed\n"


class CallGraph:
    """Which function can lie directly below which in a chain, by objdump's disassembly."""

    def __init__(self, *images):
        self.calls = defaultdict(set)
        self.jumps = defaultdict(set)
        command = ["objdump", "-d", "--no-show-raw-insn", *images]
        for line in subprocess.check_output(command, text=True).splitlines():
            if start := re.match(r"[0-9a-f]+ <(.+)>:", line):
                function = start[1]
            elif branch := re.search(r"\t(call|j[a-z]+) +(?:(\*)|[0-9a-f]+ <([^>+]+))", line):
                edges = self.calls if branch[1] == "call" else self.jumps
                edges[function].add(branch[2] or branch[3])

    def callees(self, caller):
        reached = set()
        new = set(self.calls[caller])
        while new:
            reached |= new
            new = set().union(*(self.jumps[function] for function in new)) - reached
        return reached

    def allows(self, caller, callee):
        return callee in self.callees(caller) | STUBS or "*" in self.calls[caller]

    def allows_chain(self, frames):
        # An NMI inside the core is served as the core is left, so the frames between are gone.
        if len(frames) > 1 and "bp_serve_put_off_nmi" in self.callees(frames[-2]):
            frames = frames[:-1]
        return all(map(self.allows, frames, frames[1:]))


@pytest.mark.parametrize("events", ["instructions", "cycles,branches,ibs_op//,ibs_fetch//"])
def test_the_shortest_period_disturbs_nothing(program, tmp_path, events):
    record(program, tmp_path / "data", "-e", events, "-c", 1)


def test_call_chains_are_right_or_end(program, tmp_path):
    graph = CallGraph(LIBDIR / "kernel.elf", program, LIBDIR / "workloads" / "true")
    leaves = set()
    wrong = set()
    # These are a few instructions each, so which period hits them changes with the kernel.
    awkward = {"syscall_entry", "trap_entry", "switch_stacks"}
    for period in (997, 1009, 499, 503, 509, 521, 251, 257):
        record(program, tmp_path / "data", "-e", "instructions", "-c", period)
        for path in folded(tmp_path / "data"):
            frames = path.split(";")[1:]
            leaves.add(frames[-1])
            if not graph.allows_chain(frames):
                wrong.add(path)
        if awkward <= leaves:
            break
    assert awkward <= leaves
    assert not wrong, "\n".join(sorted(wrong))


def test_a_context_switch_is_sampled_with_the_call_that_caused_it(tmp_path):
    options = ["-g", "-e", "context-switches", "-c", 1, "-o", tmp_path / "data"]
    bareperf("record", *options, "--", "pingpong", 100)
    paths = folded(tmp_path / "data").items()
    yields = sum(count for path, count in paths if "main;take_turns;sched_yield;" in path)
    assert 199 <= yields <= 200  # the very last may find nobody to yield to
