"""Prints the library's size and the stack that an NMI needs, and fails past their limits.

    footprint.py FOLDER-OF-bareperf.c SCRATCH-FOLDER COMPILER [FLAG...]
"""

import re
import subprocess
import sys
from pathlib import Path

KB = 1024
STACK_LIMIT = 512
# What qemu-tests/example/port_console.c calls.
FLAT_PORT = """bp_init bp_cpu_init bp_x86_init bp_open bp_start bp_stop bp_print_blocks bp_nmi
    bp_x86_claim_late_nmi bp_x86_fix_fault""".split()
EXTRAS_OFF = ["-DBP_WITH_STREAM_LINK=0", "-DBP_WITH_PROBE=0", "-DBP_WITH_TIMER=0"]
RARER_OFF = ["-DBP_WITH_IBS=0", "-DBP_WITH_MARKS=0", "-DBP_WITH_ALL_EVENTS=0"]

# Name, flags, the functions that a port calls (None for all), and the limit in bytes.
BUILDS = [
    ("smallest", ["-DBP_SMALLEST=1"], FLAT_PORT, 6 * KB),
    ("no IBS, marks or further events", EXTRAS_OFF + RARER_OFF, None, 16 * KB),
    ("core, HAL and agent", EXTRAS_OFF, None, 19 * KB + 256),
    ("with UART link, timer and probe", [], None, 27 * KB),
]

# Calls through pointers, which the compiler's graph leaves open. A port's own hooks are extra.
PMU_HOOKS = ["serve_overflows", "serve_ibs", "serve_timer"]
CLOCKS = ["read_time", "read_mperf"]
INDIRECT = {"ask_samplers": PMU_HOOKS}


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout


def size_of(library, roots):
    """Code and constants, after the linker has dropped what those roots do not need."""
    if roots:
        kept = library.with_suffix(".kept.o")
        run("ld", "-r", "--gc-sections", *[f"-u{root}" for root in roots], library, "-o", kept)
        library = kept
    text, data = run("size", library).splitlines()[1].split()[:2]
    return int(text) + int(data)


def nmi_stack(graph):
    """The deepest path from bp_nmi() in a graph from gcc's -fcallgraph-info."""
    text = re.sub(r'(title|sourcename|targetname): "[^"]*:', r'\1: "', graph.read_text())
    frames = dict(re.findall(r'node: { title: "([^"]+)" label: "[^"]*\\n(\d+) bytes', text))
    calls = re.findall(r'sourcename: "([^"]+)" targetname: "([^"]+)"', text)

    def depth(path):
        callees = {callee for caller, callee in calls if caller == path[-1]}
        if "__indirect_call" in callees:
            callees |= {*CLOCKS, *INDIRECT.get(path[-1], [])}
        deeper = [depth([*path, callee]) for callee in callees - set(path) if callee in frames]
        return int(frames[path[-1]]) + max(deeper, default=0)

    if missing := set(CLOCKS).union(INDIRECT, *INDIRECT.values()) - set(frames):
        sys.exit(f"footprint: no function is called {', '.join(missing)} any more")
    return depth(["bp_nmi"])


def main(folder, scratch, *compiler):
    library = Path(scratch) / "bareperf.o"
    rows = []
    for name, flags, roots, limit in BUILDS:
        run(*compiler, *flags, "-fcallgraph-info=su", "-c", f"{folder}/bareperf.c", "-o", library)
        rows.append((name, size_of(library, roots), limit))
    rows.append(("stack of an NMI", nmi_stack(library.with_suffix(".ci")), STACK_LIMIT))

    print(f"{'x86-64, gcc -Os':34}{'bytes':>6}{'limit':>7}")
    for name, measured, limit in rows:
        print(f"{name:34}{measured:6}{limit:7}{'' if measured <= limit else '  TOO LARGE'}")
    return any(measured > limit for _, measured, limit in rows)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
