"""What --vm costs, beside the same QEMU command under -icount with no plugin."""

import tempfile
from pathlib import Path
from typing import List

import patterns
from harness import BAREPERF, LIBDIR
from measure import at_most, best_of, heading, megabytes, show

ROUNDS = 3


def record(folder: Path, program: Path, *options: object) -> List[object]:
    images = ["--image", LIBDIR / "kernel.elf", "--image", program]
    start: List[object] = [BAREPERF, "record", "--vm", "-o", folder / "vm.data"]
    return [*start, *images, *options, "--", *patterns.plain_qemu(program)]


def compare(folder: Path, title: str, program: Path) -> None:
    heading(f"record --vm, on {title} (boot included)")
    plain, flat, chains, exact = best_of(
        ROUNDS,
        patterns.plain_qemu(program),
        record(folder, program),
        record(folder, program, "-g"),
        record(folder, program, "--exact"),
    )
    show("QEMU under -icount, no plugin", plain.seconds, "s")
    at_most("flat sampling", flat.seconds / plain.seconds, "x the time", 1.25)
    at_most("with call chains", chains.seconds / plain.seconds, "x the time", 1.4)
    show("--exact", exact.seconds / plain.seconds, "x the time")


def main(folder: Path) -> None:
    compare(folder, "a quicksort", patterns.build(folder).reference)

    heading("The same, on 500 forks: so short a run is mostly start-up and translation")
    storm = LIBDIR / "workloads" / "forkstorm"
    plain, chains = best_of(ROUNDS, patterns.plain_qemu(storm), record(folder, storm, "-g"))
    show("QEMU under -icount, no plugin", plain.seconds, "s")
    show("with call chains", chains.seconds / plain.seconds, "x the time")

    heading("Peak memory of record --vm -g, QEMU's included, under a load that forks and switches")
    short, long = (
        megabytes(*record(folder, LIBDIR / "workloads" / "forker", "-g", "--duration", time))
        for time in (0.5, 5)
    )
    show("half a second of the guest's time", short, "MB")
    at_most("ten times as long", long / short, "x the memory", 1.1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
