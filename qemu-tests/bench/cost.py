"""What measuring costs the target: a sample, a context switch, and a whole trivial run."""

import json
import random
import tempfile
from pathlib import Path
from typing import Tuple

from harness import BAREPERF, bareperf, compile_program, folded, info
from measure import at_most, best_of, heading, show

FUNCTIONS = 2000
FRAMES = 10
START_FRAMES = 3  # _start, the C library's start-up, and main
YIELDS = 20000

# Prints the instructions that the thread ran: on the virtual PMU, that is what task-clock counts.
CALL_GRAPH_MAIN = """
int main(void)
{
    const struct bp_event clock = {.type = BP_TYPE_SOFTWARE, .config = BP_TASK_CLOCK};
    const int counter = bareperf_open(&clock);
    struct bareperf_count ran;
    uint64_t random = 1;

    bareperf_start(counter);
    for (int round = 0; round < 150000; round++) {
        random = random * 6364136223846793005 + 1442695040888963407;
        functions[(random >> 50) % COUNT](DEPTH, random >> 20);
    }
    bareperf_read(counter, &ran);
    printf("%llu\\n", (unsigned long long)ran.value);
}
"""

# Prints the time that two processes on CPU 0 take to yield to each other: one tick an instruction.
YIELDING = """
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void)
{
    cpu_set_t cpus;

    CPU_ZERO(&cpus);
    CPU_SET(0, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);

    const pid_t child = fork();
    const long long start = now();

    for (int i = 0; i < YIELDS / 2; i++)
        sched_yield();
    if (child)
        printf("%lld\\n", now() - start);
}
"""


def call_graph_source() -> str:
    """Each function calls one of four others, chosen at random, and the innermost spins."""
    chooser = random.Random(1)
    lines = ["#include <bareperf.h>", "#include <stdio.h>"]
    lines += [f"void function_{n}(int depth, uint64_t path);" for n in range(FUNCTIONS)]
    for n in range(FUNCTIONS):
        cases = " ".join(
            f"case {case}: function_{chooser.randrange(FUNCTIONS)}(depth - 1, path >> 2); break;"
            for case in range(4)
        )
        lines.append(
            f"__attribute__((noipa)) void function_{n}(int depth, uint64_t path) {{"
            f" if (depth > 1) switch (path & 3) {{ {cases} }}"
            ' else for (int i = 0; i < 2000; i++) __asm__ volatile("");'
            ' __asm__ volatile(""); }'
        )
    names = ", ".join(f"function_{n}" for n in range(FUNCTIONS))
    lines.append(f"static void (*const functions[])(int, uint64_t) = {{{names}}};")
    return "\n".join(lines) + CALL_GRAPH_MAIN


def sample_cost(program: Path, *options: str) -> Tuple[float, float]:
    """Instructions and file bytes for each sample, against a run that takes none."""
    recording = program.with_suffix(".data")
    record = ("record", "-e", "instructions", "-o", recording, *options)
    without = int(bareperf(*record, "-c", "100G", "--", program).stdout)
    ran = int(bareperf(*record, "-F", "50000", "--", program).stdout)
    samples = info(recording)["samples"]
    return (ran - without) / samples, recording.stat().st_size / samples


def measure_samples(folder: Path) -> None:
    defines = (f"-DCOUNT={FUNCTIONS}", f"-DDEPTH={FRAMES - START_FRAMES}")
    program = compile_program(folder, "graph", call_graph_source(), *defines)

    heading(f"A sample, on a random call graph of {FUNCTIONS} functions")
    instructions, size = sample_cost(program)
    at_most("flat: NMI entry to return", instructions, "instructions", 270)
    at_most("flat: in the file", size, "bytes", 8)
    instructions, size = sample_cost(program, "-g")
    paths = folded(program.with_suffix(".data"))
    frames = sum(path.count(";") * samples for path, samples in paths.items()) / sum(paths.values())
    show("with chains: mean depth", frames, "frames")
    at_most("with chains: NMI entry to return", instructions, "instructions", 520)
    at_most("with chains: in the file", size, "bytes", 40)


def idle_hook_cost(program: Path) -> float:
    """The instructions of the inlined switch hook, counted from outside, with no counter open."""
    recording = program.with_suffix(".data")
    bareperf("record", "--exact", "-e", "instructions", "-o", recording, "--", program)
    report = bareperf("report", "--json", "--no-children", "--inline", "-s", "symbol", recording)
    weights = {
        row["symbol"]: row["weight"] for row in json.loads(report.stdout)["events"][0]["rows"]
    }
    return float(weights["port_switch"] + weights["bp_switch"]) / YIELDS


def measure_switches(folder: Path) -> None:
    program = compile_program(folder, "yielding", YIELDING, f"-DYIELDS={YIELDS}")
    four = "instructions,branches,instructions:u,branches:u"

    def cost(*options: str) -> float:
        return int(bareperf("stat", "--smp", 2, *options, "--", program).stdout) / YIELDS

    heading("A context switch")
    plain = cost("-e", "instructions", "-C", "1")
    show("a yield, with no counter open on its CPU", plain, "instructions")
    at_most("of which the core's hook", idle_hook_cost(program), "instructions", 10)
    at_most("added by four counters", cost("-e", four) - plain, "instructions", 300)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure_samples(folder)
        measure_switches(folder)
        heading("A whole run")
        (trivial,) = best_of(5, [BAREPERF, "record", "-o", folder / "true.data", "--", "true"])
        at_most("record a trivial program, boot included", trivial.seconds, "s", 0.5)


main()
