"""Reading a profile of a million samples with chains, beside Linux's perf."""

import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import List

from browser import open_page, start_browser
from harness import BAREPERF, BUILD, bareperf, compile_program, info
from measure import at_least, at_most, best_of, heading, megabytes, run_once, run_within, show

SAMPLES = 1_000_000
PERIOD_NANOSECONDS = 25_000
LAYERS, FUNCTIONS_IN_LAYER, CALLEES = 12, 250, 3
# perf takes minutes by source line, so it is stopped once it has taken this many times as long.
LINE_PATIENCE = 120

MAIN = """
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    unsigned long state = fork() ? 1 : 2;
    while (clock() < atof(argv[1]) * CLOCKS_PER_SEC / 2)
        for (int i = 0; i < 1000; i++)
            state = f0_0(state);
    while (wait(0) > 0);
    return 0;
}
"""


def generate_functions(layers: int) -> str:
    """Layers of functions. Each works a little, and may call one of a few in the next layer."""
    chance = random.Random(1)
    lines = []
    for layer in reversed(range(layers)):
        for index in range(FUNCTIONS_IN_LAYER):
            lines += [
                f"__attribute__((noipa)) unsigned long f{layer}_{index}(unsigned long x) {{",
                f"  for (int i = 0; i < {chance.randrange(5, 50)}; i++)",
                f"    x = x * 6364136223846793005 + {chance.randrange(1, 10**6, 2)};",
            ]
            if layer + 1 < layers:
                lines.append(f"  switch ((x >> 40) % {CALLEES}) {{")
                for case, callee in enumerate(chance.sample(range(FUNCTIONS_IN_LAYER), CALLEES)):
                    lines.append(f"  case {case}: return f{layer + 1}_{callee}(x) + 1;")
                lines.append("  }")
            lines += ["  return x;", "}"]
    return "\n".join(lines)


def record_with_perf(program: Path, samples: int, path: Path) -> int:
    seconds = 1.05 * samples * PERIOD_NANOSECONDS / 1e9  # a few timers are missed
    command = ["perf", "record", "-q", "-e", "cpu-clock", "-g", "-m", "4M"]
    run_once([*command, "-c", PERIOD_NANOSECONDS, "-o", path, "--", program, seconds])
    return int(info(path)["samples"])


def compare(name: str, ours: List[object], theirs: List[object], rounds: int, target: int) -> float:
    """Returns our share of perf's memory."""
    mine, peer = best_of(rounds, [BAREPERF, *ours], ["perf", *theirs])
    memory = megabytes(BAREPERF, *ours)
    show(f"{name}: bareperf", mine.seconds, "s", f"{memory:.0f} MB")
    show(f"{name}: perf", peer.seconds, "s", f"{peer.megabytes:.0f} MB")
    at_least(f"{name}: speed", peer.seconds / mine.seconds, "x perf's", target)
    return memory / peer.megabytes


def compare_by_line(flat: List[object]) -> None:
    arguments = [*flat, "--sort", "srcline"]
    (mine,) = best_of(3, [BAREPERF, *arguments])
    show("by source line: bareperf", mine.seconds, "s", f"{megabytes(BAREPERF, *arguments):.0f} MB")
    patience = LINE_PATIENCE * mine.seconds
    peer = run_within(patience, ["perf", *arguments])
    name = "by source line: speed" + ("" if peer else " (perf was stopped unfinished)")
    at_least(name, (peer.seconds if peer else patience) / mine.seconds, "x perf's", 100)


def beside_perf(data: Path) -> None:
    children: List[object] = ["report", "-i", data, "--stdio", "--children"]
    flat: List[object] = ["report", "-i", data, "--stdio", "--no-children", "-g", "none"]
    memory = compare("report --children", children, children, 1, 20)
    at_most("report --children: memory", memory, "of perf's", 0.25)
    compare("flat report", flat, flat, 3, 4)
    compare("script", ["script", "-i", data], ["script", "-i", data], 2, 4)
    compare_by_line(flat)


def page(data: Path) -> None:
    html = data.with_suffix(".html")
    cost = run_once([BAREPERF, "export", data, "--format", "html", "-o", html])
    show("writing the flame-graph page", cost.seconds, "s", f"{html.stat().st_size / 1e6:.1f} MB")
    with start_browser() as browser:
        at_most("opening it in Chromium", min(open_page(browser, html) for _ in range(2)), "s", 2)


def scaling(small: Path, large: Path) -> None:
    ratio = info(large)["samples"] / info(small)["samples"]
    less, more = best_of(3, *([BAREPERF, "report", "--children", data] for data in (small, large)))
    growth = more.seconds / less.seconds * 10 / ratio
    at_most("time for ten times the samples", growth, "x", 11)


def own_recordings(folder: Path) -> None:
    """Few enough paths that the smaller recording already has them all."""
    main = """
        int main(int argc, char **argv) {
            for (unsigned long state = 1, n = atol(argv[1]); n--;) state = f0_0(state);
        }"""
    source = "#include <stdlib.h>\n" + generate_functions(4) + main
    program = compile_program(folder, "few", source, "-O1")
    for name, rounds in (("small", 200_000), ("large", 2_000_000)):
        options = ["-g", "-e", "instructions:u", "-c", 997, "-o", folder / name]
        bareperf("record", *options, "--", program, rounds)
    heading(f"Reading a recording of {info(folder / 'large')['samples']:,} samples")
    scaling(folder / "small", folder / "large")
    less, more = (
        megabytes(BAREPERF, "report", "--children", folder / n) for n in ("small", "large")
    )
    at_most(f"memory for ten times the samples ({more:.1f} MB)", more / less, "x", 1.05)


def main() -> None:
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        folder = Path(name)
        os.environ.update(HOME=name, DEBUGINFOD_URLS="")  # perf keeps its cache there
        (folder / "many.c").write_text(generate_functions(LAYERS) + MAIN)
        flags = ["-O1", "-g", "-fno-omit-frame-pointer", "-include", "sys/wait.h"]
        subprocess.run(["gcc", *flags, folder / "many.c", "-o", folder / "many"], check=True)
        record_with_perf(folder / "many", SAMPLES // 10, folder / "small.data")
        samples = record_with_perf(folder / "many", SAMPLES, folder / "large.data")
        heading(f"Reading a perf.data of {samples:,} samples with chains")
        beside_perf(folder / "large.data")
        scaling(folder / "small.data", folder / "large.data")
        page(folder / "large.data")
        own_recordings(folder)


if __name__ == "__main__":
    main()
