"""Every command that reads, on each kind of input, small and large, beside Linux's perf.

It prints Markdown tables. Give the names of inputs to time only those.
"""

import json
import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import List, NamedTuple, Optional

import fetched
import profiles
from harness import BAREPERF, BUILD, bareperf, info
from measure import at_least, at_most, best_of, heading, run_within
from profiles import Image, Shape

# perf is stopped once it has taken this many times as long, or else a second.
PATIENCE = 3
# A command of fewer seconds is repeated, as one hiccup would be much of its time.
BRIEF = 0.5
TARGET_SPEED, TARGET_MILLISECONDS = 2, 50
FLAT = "report -i FILE --stdio --no-children -g none"


class View(NamedTuple):
    name: str
    ours: str
    perfs: Optional[str]
    needs: str = ""  # of the input: "chains" or "ibs"
    same_work: bool = True


def alike(name: str, command: str, needs: str = "") -> View:
    return View(name, command, command, needs)


VIEWS = [
    alike("flat `report`", FLAT),
    alike("`report --children -g none`", "report -i FILE --stdio --children -g none", "chains"),
    alike("`report` with trees", "report -i FILE --stdio", "chains"),
    alike("`report --sort srcline`", f"{FLAT} --sort srcline"),
    View("`report --mem`", "report FILE --mem", None, "ibs"),
    View("`report --branches`", "report FILE --branches", None, "ibs"),
    alike("`script`", "script -i FILE"),
    alike("`script -D`", "script -i FILE -D", "ibs"),
    View("`script --json`", "script FILE --json", "data convert -i FILE -f --to-json /dev/null"),
    alike("`annotate`", "annotate -i FILE --stdio -s SYMBOL"),
    alike("`diff`", "diff SAME FILE"),
    View(
        "`info` (perf only counts records)", "info FILE", "report -i FILE --stats", same_work=False
    ),
    View(
        "`export` folded",
        "export FILE",
        "report -i FILE --stdio --no-children -s comm -g folded,0,caller,count",
        "chains",
    ),
    View("`export` html", "export FILE --format html", None),
    View(
        "`export` perf (perf only copies)",
        "export FILE --format perf -o /dev/null",
        "inject -i FILE -o /dev/null",
        same_work=False,
    ),
]

# The title of each large input, whether its code is Linux's or else bareperf's own, and its shape.
LARGE = {
    "kernel": ("Linux, chains of 4 to 23", True, Shape(500_000, 100_000, range(4, 24))),
    "deep": ("Chains of 500", False, Shape(20_000, 5000, range(500, 501), stray=0.01)),
    "tasks": ("10,000 processes", False, Shape(500_000, 100_000, range(2, 8), tasks=10_000)),
    "many": ("Linux, with no chains", True, Shape(10_000_000, 100_000)),
    "ibs": ("Linux, IBS op", True, Shape(200_000, 100_000, ibs=True)),
}


class Input:
    """A recording, and the same as perf.data."""

    def __init__(self, recording: Path) -> None:
        self.recording = recording
        self.exported = recording.with_suffix(".perf")
        bareperf("export", recording, "--format", "perf", "-o", self.exported)
        self.symbol = json.loads(bareperf("annotate", recording, "--json").stdout)[0]["symbol"]

    def words(self, command: str, file: object, same: object) -> List[str]:
        values = {"FILE": file, "SAME": same, "SYMBOL": self.symbol}
        return [str(values.get(word, word)) for word in command.split()]

    def ours(self, view: View) -> List[List[str]]:
        """On the recording, on that through a pipe, and on perf.data."""
        direct, piped, exported = (
            [str(BAREPERF), *self.words(view.ours, file, same)]
            for file, same in (
                (self.recording, self.recording),
                ("-", self.recording),
                (self.exported, self.exported),
            )
        )
        feed = shlex.join(["cat", str(self.recording)])
        return [direct, ["sh", "-c", f"{feed} | {shlex.join(piped)}"], exported]

    def perfs(self, command: str) -> List[str]:
        return ["perf", *self.words(command, self.exported, self.exported)]


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_titles(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def time_small(folder: Path) -> None:
    events = ["-e", "cycles,ibs_op//,ibs_fetch//"]
    bareperf("record", "--smp", 4, "-g", *events, "-o", folder / "small", "--", "forktree")
    source = Input(folder / "small")
    slowest = 0.0
    heading(f"A small recording: {info(source.recording)['samples']:,} samples, in milliseconds")
    print_titles("", "Recording", "Pipe", "perf.data", "perf")
    for view in [*VIEWS, View("`report --fetch`", "report FILE --fetch", None)]:
        times = [1000 * cost.seconds for cost in best_of(3, *source.ours(view))]
        peer = run_within(1, source.perfs(view.perfs)) if view.perfs else None
        theirs = f"{1000 * peer.seconds:.0f}" if peer else "over 1000" if view.perfs else ""
        print_row(view.name, *(f"{time:.0f}" for time in times), theirs)
        slowest = max(slowest, *times)
    for word in "list", "--help", "--version":
        mine, peer = best_of(3, [BAREPERF, word], ["perf", word])
        print_row(f"`{word}`", f"{1000 * mine.seconds:.0f}", "", "", f"{1000 * peer.seconds:.0f}")
        slowest = max(slowest, 1000 * mine.seconds)
    print()
    at_most("the slowest", slowest, "ms", TARGET_MILLISECONDS)


def time_view(source: Input, view: View) -> Optional[float]:
    """Returns its speed beside perf's on the same perf.data, or the least that this can be."""
    costs = best_of(1, *source.ours(view))
    brief = costs[-1].seconds <= BRIEF
    if brief:
        costs = best_of(3, *source.ours(view))
    cells = [view.name, *(f"{cost.seconds:.2f}" for cost in costs)]
    if not view.perfs:
        print_row(*cells, "", "")
        return None
    patience = max(1, PATIENCE * costs[-1].seconds)
    peer = run_within(patience, source.perfs(view.perfs))
    if peer and brief:
        costs[-1], peer = best_of(3, source.ours(view)[-1], source.perfs(view.perfs))
    speed = (peer.seconds if peer else patience) / costs[-1].seconds
    if peer:
        print_row(*cells, f"{peer.seconds:.2f}", f"{speed:.1f} times")
    else:
        print_row(*cells, "stopped", f"over {speed:.1f} times")
    return speed if view.same_work else None


def time_large(folder: Path, title: str, image: Image, shape: Shape) -> None:
    source = Input(profiles.write(folder / "large", image, shape))
    wanted = ["ibs"] if shape.ibs else ["", "chains"] if shape.depths else [""]
    heading(f"{title}: {shape.samples:,} samples, {image.symbol_count:,} symbols, in seconds")
    print_titles("", "Recording", "Pipe", "perf.data", "perf", "Speed")
    speeds = [time_view(source, view) for view in VIEWS if view.needs in wanted]
    print()
    at_least(
        "the least speed, for the same work", min(filter(None, speeds)), "x perf's", TARGET_SPEED
    )


def main() -> None:
    chosen = sys.argv[1:] or ["small", *LARGE]
    images = {True: Image(fetched.vmlinux()), False: Image(BAREPERF)}
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        os.environ.update(HOME=folder, DEBUGINFOD_URLS="")  # perf keeps its cache there
        if "small" in chosen:
            time_small(Path(folder))
        for name, (title, is_linux, shape) in LARGE.items():
            if name in chosen:
                time_large(Path(folder), title, images[is_linux], shape)


if __name__ == "__main__":
    main()
