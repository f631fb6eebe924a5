"""bareperf check: what a function's count takes in, and when a limit cannot rest on it."""

import re

import pytest
from gating import LOOPS, ROUNDS, build_program, check, loop_cost, verdicts
from harness import bareperf, compile_program
from snippets import assemble, boot, spin

# Each of these is one jump, but for the two that choose by their argument.
JUMPS = r"""
.macro begin name
    .globl \name
    .type \name, @function
\name:
.endm
.macro finish name
    .size \name, . - \name
.endm
    .text
begin first;    jmp second;                                 finish first
begin second;   jmp hot;                                    finish second
begin blind;    jmp *%rdi;                                  finish blind
begin maybe;    test %edi, %edi; jnz hot; ret;              finish maybe
begin either;   test %edi, %edi; jnz second; jmp hot;       finish either
begin sliding;  nop;                                        finish sliding
begin landing;  jmp hot;                                    finish landing
"""
CALLERS = r"""
#include <string.h>

void hot(void), first(void), second(void), blind(void (*)(void)), maybe(int), either(int);
void sliding(void);

__attribute__((noipa)) void through(void (*function)(void))
{
    function();
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    for (volatile int i = 0; i < 2; i++) {
        if (strcmp(argv[1], "direct") == 0)
            first();
        if (strcmp(argv[1], "pointer") == 0)
            through(first);
        if (strcmp(argv[1], "blind") == 0)
            blind(hot);
        if (strcmp(argv[1], "maybe") == 0)
            maybe(i);
        if (strcmp(argv[1], "either") == 0)
            either(i);
        if (strcmp(argv[1], "sliding") == 0)
            sliding();
        if (strcmp(argv[1], "mixed") == 0)
            through(i ? second : hot);
    }
    hot();
}
"""
TICKED = r"""
#include <unistd.h>

void hot(void);

__attribute__((noipa)) void twenty(void)
{
    for (int i = 0; i < 20; i++)
        hot();
}

__attribute__((noipa)) void asks(void)
{
    getpid();
    __asm__ volatile("");
}

int main(void)
{
    twenty();
    asks();
}
"""
# `grow` makes more call paths than are kept apart. Then `turn` comes to `hot` by way of `detour`.
TREE = r"""
#define FUNCTION __attribute__((noipa, optimize("O0"))) void
void hot(void), turn(int);

FUNCTION grow(int depth) { if (depth) grow(depth - 1), grow(depth - 1); }
FUNCTION detour(void) { turn(0); }
FUNCTION choose(int again) { again ? detour() : hot(); }
FUNCTION turn(int again) { choose(again); }

int main(void)
{
    grow(15);
    turn(1);
}
"""
HOT = loop_cost(1)


def build(folder, name, source, extra):
    (folder / "jumps.s").write_text(JUMPS + LOOPS)
    flags = [f"-Wa,--defsym,EXTRA={extra}", str(folder / "jumps.s")]
    return compile_program(folder, name, source, *flags)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jumps")
    return [build(folder, f"p{extra}", CALLERS, extra) for extra in (1, 2)]


def totals(baseline, event):
    found = re.findall(rf"^function {event} (.*) = (\d+) \d+$", baseline.read_text(), re.M)
    return {name: int(total) for name, total in found}


@pytest.mark.parametrize(
    "way, expected",
    [
        ("direct", {"first": 2 * (2 + HOT), "second": 2 * (1 + HOT), "hot": 3 * HOT}),
        ("pointer", {"first": 2 * (2 + HOT), "second": 2 * (1 + HOT)}),
        ("blind", {"blind": 2 * (1 + HOT)}),
        ("maybe", {"maybe": 3 + 2 + HOT}),
        ("either", {"either": 3 + 2 + 1 + 2 * HOT}),
        ("sliding", {"sliding": 2 * (2 + HOT), "landing": 2 * (1 + HOT)}),
    ],
)
def test_a_function_has_all_that_it_jumps_to(programs, tmp_path, way, expected):
    limits = [f"--limit=instructions:u@{name}=0%" for name in expected]
    check(tmp_path / "b", "--update", "-e", "instructions:u", *limits, programs[0], way)
    assert expected.items() <= totals(tmp_path / "b", "instructions:u").items()


def test_so_it_has_for_an_event_that_the_jump_is_none_of(programs, tmp_path):
    check(tmp_path / "b", "--update", "-e", "L1-dcache-loads:u", programs[0], "direct")
    loads = totals(tmp_path / "b", "L1-dcache-loads:u")
    assert (loads["first"], loads["hot"]) == (2, 3)  # each is a return
    assert "instructions" not in (tmp_path / "b").read_text()


def test_a_regression_behind_a_tail_call_fails(programs, tmp_path):
    check(tmp_path / "b", "--update", "-e", "instructions:u", programs[0], "direct")
    limits = ["-l", "200%", "-l", "instructions:u@first=0%"]
    count = verdicts(tmp_path / "b", *limits, programs[1], "direct", status=1)["main"]["counts"][-1]
    assert count["count"] - count["baseline"] == 2 * ROUNDS


@pytest.mark.parametrize("way", ["either", "mixed"])
def test_a_share_that_is_not_known_gets_no_verdict(programs, tmp_path, way):
    limits = ["-l", "200%", "-l", "instructions@second=200%"]
    check(tmp_path / "b", "--update", programs[0], way)
    assert "share is not known" in check(tmp_path / "b", *limits, programs[0], way, status=2).stderr
    done = check(tmp_path / "b", *limits, programs[0], "direct", status=2)
    assert "the baseline needs --update" in done.stderr


def test_a_baseline_that_lacks_tail_calls_gates_the_other_functions(programs, tmp_path):
    baseline = tmp_path / "b"
    check(baseline, "--update", programs[0], "direct")
    baseline.write_text(re.sub(r"setting (method|tail-calls) .*\n", "", baseline.read_text()))
    check(baseline, "-l", "instructions@hot=0%", programs[0], "direct")
    done = check(baseline, "-l", "instructions@first=0%", programs[0], "direct", status=2)
    assert "first makes tail calls" in done.stderr
    # Its old count may have been too low, had it made one then.
    baseline.write_text(re.sub(r"(instructions hot =) \d+ \d+", r"\1 1 1", baseline.read_text()))
    done = check(baseline, "-l", "instructions@hot=0%", programs[0], "direct", status=2)
    assert "hot is over its limit, or made tail calls" in done.stderr


def test_a_function_has_its_system_calls_and_no_interrupts(tmp_path):
    program = build(tmp_path, "ticked", TICKED, 1)
    check(tmp_path / "b", "--update", "-e", "instructions,instructions:u", program)
    both, user = (totals(tmp_path / "b", event) for event in ("instructions", "instructions:u"))
    assert any("tick" in name for name in both)
    assert user["hot"] == 20 * HOT and both["asks"] > user["asks"]
    for name in "hot", "asks":
        check(tmp_path / name, "--update", "-e", "instructions", "--inside", name, program)
        assert f"total instructions = {both[name]}\n" in (tmp_path / name).read_text()
    assert both["hot"] == 20 * HOT


def test_a_baseline_whose_calls_nested_too_deeply_gets_no_verdict(tmp_path):
    program = build_program(tmp_path, "p", 1)
    check(tmp_path / "b", "--update", program, "dive")
    done = check(tmp_path / "b", "-l", "instructions@main=1%", program, status=2)
    assert "the baseline needs --update, as in its run calls nest too deeply" in done.stderr


def test_a_function_that_folded_recursion_hides_gets_no_verdict(tmp_path):
    program = build(tmp_path, "tree", TREE, 1)
    check(tmp_path / "b", "--update", "-e", "instructions:u", program)
    check(tmp_path / "b", "-l", "instructions:u@main=0%", "-l", "instructions:u@grow=0%", program)
    done = check(tmp_path / "b", "-l", "instructions:u@detour=0%", program, status=2)
    assert "nest too deeply" in done.stderr


def test_a_stub_and_the_kernels_function_of_its_name_count_once(tmp_path):
    program = assemble(tmp_path, "program", "start: call fork\nfork: int $0x80", 0x200000)
    source = """
        kernel
        load_tables
        .irp word, 0x23, 0x60000, 2, 0x1b, 0x200000
        push $\\word
        .endr
        iret
    handler:
        call fork
        power_off
    fork:
        spin 1000
        ret
        tables
    """
    command = boot(assemble(tmp_path, "kernel", source), program)
    options = ["--baseline", tmp_path / "base", "--update", "--vm", "--success-status", 1]
    bareperf("check", "-e", "instructions", *options, "--", *command)
    # The INT, and the handler's call and its two last instructions, are the stub's too.
    assert f"instructions fork = {spin(1000) + 4} " in (tmp_path / "base").read_text()
