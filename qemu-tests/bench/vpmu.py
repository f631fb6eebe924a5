"""The virtual PMU's speed, beside Cachegrind and beside QEMU with no plugin, on the same code."""

import tempfile
from pathlib import Path
from typing import List

import patterns
from harness import BAREPERF
from measure import at_least, at_most, best_of, heading, show

ROUNDS = 3
PASSES = {"multiply": 6, "stencil": 40, "hash": 8, "search": 12}


def stat(event: str, *command: object) -> List[object]:
    return [BAREPERF, "stat", "-e", event, "--", *command]


def main(folder: Path) -> None:
    programs = patterns.build(folder)
    output = folder / "cachegrind.out"

    heading("The virtual PMU, on a quicksort of a million numbers, 8 times (start-up included)")
    cachegrind, plain, counting, full = best_of(
        ROUNDS,
        patterns.cachegrind(programs, output),
        [*patterns.plain_qemu(programs.reference), "-bios", "qboot.rom"],  # as bareperf has it
        stat("instructions", programs.reference),
        stat("cycles", programs.reference),
    )
    show("Cachegrind, caches and branches", cachegrind.seconds, "s")
    show("QEMU under -icount, no plugin", plain.seconds, "s")
    show("bareperf stat, exact events", counting.seconds, "s")
    show("bareperf stat, the full model", full.seconds, "s")
    at_most("exact events, against QEMU", counting.seconds / plain.seconds, "x the time", 1.25)
    at_least(
        "full model, against Cachegrind", cachegrind.seconds / full.seconds, "x the speed", 1.4
    )

    heading("The full model against Cachegrind, on code that often misses (one run each)")
    for name, passes in PASSES.items():
        cachegrind, full = best_of(
            1,
            patterns.cachegrind(programs, output, name, passes),
            stat("cycles", programs.reference, name, passes),
        )
        show(name, cachegrind.seconds / full.seconds, "x the speed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
