"""How long a suite of small benchmarks takes to check."""

import os
import tempfile
from pathlib import Path

from harness import BAREPERF, bareperf, compile_program
from measure import at_most, best_of, heading, show

BENCHMARKS = 20

# Sorts some thousand numbers, which takes a million instructions or so.
SORT = """
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int main(int argc, char **argv)
{
    const int count = atoi(argv[1]);
    int *numbers = malloc(count * sizeof *numbers);

    for (int i = 0; i < count; i++)
        numbers[i] = rand();
    qsort(numbers, count, sizeof *numbers, compare);
}
"""


def main(folder: Path) -> None:
    program = compile_program(folder, "sort", SORT)
    sizes = [1000 + 200 * n for n in range(BENCHMARKS)]
    (folder / "suite").write_text("".join(f"[{n}]\ncommand = ./sort {n}\n" for n in sizes))
    check = ["check", "--suite", folder / "suite", "--baseline", folder / "baseline"]
    cores = len(os.sched_getaffinity(0))
    bareperf(*check, "--update", "-j", cores)
    parallel, serial, stat = best_of(
        3,
        [BAREPERF, *check, "-j", cores],
        [BAREPERF, *check],
        [BAREPERF, "stat", "-e", "instructions,cycles", "--", program, sizes[BENCHMARKS // 2]],
    )
    heading("The gate")
    at_most(f"a suite of {BENCHMARKS} small benchmarks, -j {cores}", parallel.seconds, "s", 5)
    show("the same, one at a time", serial.seconds, "s")
    show("one of them, against stat", serial.seconds / BENCHMARKS / stat.seconds, "times")


with tempfile.TemporaryDirectory() as name:
    main(Path(name))
