"""Call chains, against programs whose call paths are known."""

import pytest
from harness import bareperf, compile_program, folded, info

EVENTS = ["instructions", "ibs_op/cnt_ctl=1/", "ibs_fetch//"]

# Nearly every instruction here is in a prologue, an epilogue, a call, a return or a tail call.
SHORT_CALLS = """
#include <unistd.h>
#define APART __attribute__((noipa))
volatile int sink;
APART void leaf(void) { sink++; }
APART void framed(void) { leaf(); sink++; }
APART void jumper(void) { sink++; leaf(); }
APART void left(void) { framed(); jumper(); sink++; }
APART void right(void) { leaf(); framed(); sink++; }
int main(void) { for (int i = 0; i < 150000; i++) { left(); right(); } return 0; }
"""
SHORT_PATHS = {
    "",
    "left",
    "left;framed",
    "left;framed;leaf",
    "left;jumper",
    "left;leaf",
    "right",
    "right;leaf",
    "right;framed",
    "right;framed;leaf",
}


def record(folder, event, period, *program):
    path = folder / "chains.data"
    bareperf("record", "-g", "-e", event, "-c", period, "-o", path, "--", *program)
    assert info(path)["lost"] == 0
    return path


def below_main(stacks):
    paths = {}
    for stack, samples in stacks.items():
        if "main" in stack.split(";"):
            paths[stack.partition(";main")[2].lstrip(";")] = samples
    return paths


@pytest.mark.parametrize("event", ["instructions", "cycles", "ibs_op//", "ibs_op/cnt_ctl=1/"])
def test_a_known_split_between_call_paths_is_found(tmp_path, event):
    stacks = folded(record(tmp_path, event, 20011, "split", 50))
    paths, total = below_main(stacks), sum(stacks.values())
    for path, share in {"path_a;leaf": 50, "path_b;leaf": 30, "path_c": 20}.items():
        assert 100 * paths[path] / total == pytest.approx(share, abs=1.5)


@pytest.mark.parametrize("event", EVENTS)
def test_every_chain_through_short_functions_is_a_path_of_the_program(tmp_path, event):
    program = compile_program(tmp_path, "short", SHORT_CALLS)
    recording = record(tmp_path, event, 2003, program)
    program.unlink()
    stacks = folded(recording, "--mode", "user")
    assert set(below_main(stacks)) <= SHORT_PATHS
    assert len(below_main(stacks)) >= 8
    own = {"leaf", "framed", "jumper", "left", "right"}
    assert not [s for s in stacks if own & set(s.split(";")) and ";main;" not in s]


@pytest.mark.parametrize("event", EVENTS[:2])
def test_chains_run_from_the_kernel_into_the_program(tmp_path, event):
    stacks = folded(record(tmp_path, event, 5003, "syscalls", 50000), "--mode", "kernel")
    through = sum(n for stack, n in stacks.items() if ";main;call_kernel;" in stack)
    assert through > 0.8 * sum(stacks.values())


def test_a_wild_frame_pointer_ends_the_chain(tmp_path):
    source = r"""
    __attribute__((noipa)) void wild(unsigned long frame) {
        __asm__ volatile("mov %%rbp, %%rdx; mov %0, %%rbp; mov $500000, %%ecx;"
                         "1: dec %%ecx; jnz 1b; mov %%rdx, %%rbp" : : "r"(frame) : "rcx", "rdx");
    }
    int main(void) { wild(8); wild(1UL << 63); wild(-8UL); wild(0x7000000000); return 0; }
    """
    stacks = folded(record(tmp_path, "instructions", 10007, compile_program(tmp_path, "w", source)))
    assert sum(n for stack, n in stacks.items() if stack.endswith(";wild")) >= 390
