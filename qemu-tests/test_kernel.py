"""The reference kernel, through the bareperf command. kernel-checks/ has the programs."""

import re
from pathlib import Path

import pytest

from harness import bareperf, compile_program

CHECKS = Path(__file__).parent / "kernel-checks"


def checks_in(*topics):
    sources = {topic: (CHECKS / f"{topic}.c").read_text() for topic in topics}
    pattern = re.compile(r"^CHECK\((\w+)\)", re.MULTILINE)
    return [(topic, name) for topic in topics for name in pattern.findall(sources[topic])]


@pytest.fixture(scope="session")
def program_for(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checks")

    def build(topic):
        if not (folder / topic).exists():
            bareperf("cc", "-O2", "-g", CHECKS / f"{topic}.c", "-o", folder / topic)
        return folder / topic

    return build


def run(*command, options=(), **more):
    return bareperf("stat", "-e", "task-clock", *options, "--", *command, **more)


def passes(program, name, *options):
    assert run(program, name, options=options).stdout == f"{name} passed\n"


@pytest.mark.parametrize("topic, name", checks_in("processes", "threads", "counters"))
def test_tasks(program_for, topic, name):
    passes(program_for(topic), name, "--smp", 4)


@pytest.mark.slow
@pytest.mark.parametrize("topic, name", checks_in("processes", "threads", "counters"))
def test_tasks_on_one_cpu(program_for, topic, name):
    passes(program_for(topic), name)


@pytest.mark.parametrize("topic, name", checks_in("memory"))
def test_memory(program_for, topic, name):
    passes(program_for(topic), name, "--smp", 2)


@pytest.mark.parametrize("topic, name", checks_in("exhaustion"))
def test_too_little_memory(program_for, topic, name):
    passes(program_for(topic), name, "--smp", 2, "--memory", "64M")


@pytest.mark.slow
@pytest.mark.parametrize("topic, name", checks_in("crowds"))
def test_crowds(program_for, topic, name):
    passes(program_for(topic), name, "--smp", 2)


def test_sixteen_cpus_are_all_used(program_for):
    passes(program_for("processes"), "affinity_moves_a_task_to_each_cpu", "--smp", 16)
    passes(program_for("threads"), "a_condition_variable_loses_no_wake_up", "--smp", 16)


ECHO = r"""
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    char *line = NULL;
    size_t size = 0;
    ssize_t length;

    while ((length = getline(&line, &size, stdin)) > 0)
        fwrite(line, 1, length, stdout);
    fprintf(stderr, "terminal: %d\n", isatty(0));
    return 7;
}
"""


def test_input_output_errors_and_status_pass_through_unchanged(tmp_path):
    text = "".join(f"{number} \x03\x04\x7f\n" for number in range(2000)) + "no newline"
    done = run(compile_program(tmp_path, "echo", ECHO), input=text, status=7)
    assert done.stdout == text
    assert "terminal: 0\n" in done.stderr


EVERYDAY_C = r"""
#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

static jmp_buf back;
int times, link; /* C leaves these names to programs */

static void last_words(void)
{
    printf("bye");
}

int main(void)
{
    volatile double three = 3;

    atexit(last_words);
    if (!setjmp(back))
        longjmp(back, 1);
    printf("%" PRIu64 " %g %.4f %Lg ", UINT64_MAX, cabs(three + 4 * I), log(three), 1.5L);
    return times + link;
}
"""


@pytest.mark.parametrize(
    "flags", ["-O0 -std=c11", "-flto -lm -pthread", "-fPIC -fstack-protector-all -Wl,--gc-sections"]
)
def test_everyday_c_builds_and_runs(tmp_path, flags):
    program = compile_program(tmp_path, "everyday", EVERYDAY_C, *flags.split())
    assert run(program).stdout == "18446744073709551615 5 1.0986 1.5 bye"


POSITIONS_C = r"""
#include <stdio.h>
#include <wchar.h>

int main(void)
{
    int first, second, third, fourth;
    wchar_t wide[8];

    sscanf("1 2", "%2$d %1$d", &first, &second);
    swscanf(L"3 4", L"%2$d %1$d", &third, &fourth);
    swprintf(wide, 8, L"%2$d%1$d", third, fourth);
    printf("%3$c%4$c %2$d %1$d", first, second, wide[0], wide[1]);
}
"""


def test_formats_take_their_arguments_by_position(tmp_path):
    assert run(compile_program(tmp_path, "positions", POSITIONS_C)).stdout == "34 1 2"


def test_cc_passes_on_the_compilers_complaint(tmp_path):
    (tmp_path / "bad.c").write_text("int main(void) { return missing; }")
    assert "bad.c:1" in bareperf("cc", "bad.c", cwd=tmp_path, status=1).stderr
    assert "no source files" in bareperf("cc", status=2).stderr


# Each pair of arguments is as long as the other, so that reading them costs the same.
@pytest.mark.parametrize(
    "workload, less, more, instructions",
    [
        ("split", "2", "5", 3_000_000),
        ("forktree", "10000", "30000", 66 * 20_000),
        ("chase", "64 1000", "64 3000", 3 * 2000),
        ("branchy", "1000", "3000", 2 * 7 * 2000),
        ("steady", "2", "5", 3_000_000),
        ("threads", "3 1", "3 2", (1 + 2 + 3) * 1_000_000),
        ("forker", "1", "2", 4_000_000),
    ],
)
def test_a_workload_does_the_work_that_it_states(workload, less, more, instructions):
    def count(arguments):
        done = bareperf("stat", "-x,", "-e", "instructions:u", "--", workload, *arguments.split())
        return int(done.stderr.split(",")[0])

    # The library's part in a fork or a wait comes on top.
    assert count(more) - count(less) == pytest.approx(instructions, rel=0.001)
