"""Chains and --inside hold across each way in which small kernels switch stacks."""

import pytest
from guests import record, stat
from harness import bareperf
from snippets import assemble, boot, spin

TURNS = 10


def inside(function, kernel):
    return stat("-e", "instructions", "--inside", function, command=boot(kernel))["instructions"]


def paths_to(function, folder, kernel):
    _, stacks = record(folder, "--exact", command=boot(kernel))
    return {path: count for path, count in stacks.items() if path.endswith(f";{function}")}


# Both tasks call work(), but only the first from measured().
TWO_TASKS = f"""
measured:
    mov ${TURNS}, %esi
1:  push %esi
    call turn
    pop %esi
    dec %esi
    jnz 1b
    ret
second:
    call other
    hlt
other:
    push %esi
    call turn
    pop %esi
    jmp other
turn:
    call switch
    call work
    ret
work:
    spin 1000
    ret
"""
IN_TWO_TASKS = {
    "kernel;start;measured;turn;work": TURNS * spin(1000),
    "kernel;second;other;turn;work": (TURNS - 1) * spin(1000),
}


def measured(switch):
    """The instructions of measured(), if a switch away and back takes so many."""
    return 2 + TURNS * (5 + 3 + switch + spin(1000))


BY_JUMP = f"""
    kernel
    call measured
    power_off
    {TWO_TASKS}
switch:
    mov %cr3, %edx
    mov $1f, %ecx
    xchg %ecx, other_ip
    xchg %esp, other_sp
    BETWEEN
    jmp *%ecx
1:  ret
    .data
other_ip: .long second
other_sp: .long 0x80000
"""


@pytest.mark.parametrize("between", ["nop", "mov %edx, %cr3", "mov %ss, %ax; mov %ax, %ss"])
def test_a_task_that_is_resumed_by_a_jump_has_its_own_callers(tmp_path, between):
    kernel = assemble(tmp_path, "jump", BY_JUMP.replace("BETWEEN", between))
    assert paths_to("work", tmp_path, kernel) == IN_TWO_TASKS
    assert inside("measured", kernel) == measured(6 + len(between.split(";")))


BY_TSS = f"""
    kernel
    load_tables
    call measured
handler:
    power_off
    {TWO_TASKS}
switch:
    xorw $0x28 ^ 0x30, target + 4
    ljmp *target
    ret
    tables second
target: .long 0, 0x28
"""


def test_a_task_that_the_cpu_switches_has_its_own_callers(tmp_path):
    kernel = assemble(tmp_path, "tss", BY_TSS)
    assert paths_to("work", tmp_path, kernel) == IN_TWO_TASKS
    assert inside("measured", kernel) == measured(3)


# Two page directories have different large pages at 4 MiB, which is where both stacks are.
AT_ONE_ADDRESS = f"""
    kernel
    movl $0x83, 0x10000
    movl $0x400083, 0x10004
    movl $0x83, 0x11000
    movl $0x800083, 0x11004
    movl $second, 0x900000 - 4
    start_paging
    mov $0x500000, %esp
    call measured
    power_off
    {TWO_TASKS}
switch:
    mov %cr3, %edx
    xor $0x1000, %edx
    xchg %esp, other_sp
    mov %edx, %cr3
    ret
    .data
other_sp: .long 0x500000 - 4
"""


def test_stacks_at_one_address_are_told_apart_by_their_page_tables(tmp_path):
    kernel = assemble(tmp_path, "roots", AT_ONE_ADDRESS)
    assert paths_to("work", tmp_path, kernel) == IN_TWO_TASKS
    # Whose the RET is, shows only once it has run.
    assert inside("measured", kernel) == measured(4)


MOVED = """
    kernel
    call measured
    power_off
measured:
    call move_stack
    call work
    ret
move_stack:
    pop 0x80000 - 8
    pop 0x80000 - 4
    mov $0x80000 - 8, %esp
    ret
work:
    spin 1000
    ret
"""


def test_a_stack_that_is_moved_keeps_its_callers(tmp_path):
    kernel = assemble(tmp_path, "moved", MOVED)
    assert paths_to("work", tmp_path, kernel) == {"kernel;start;measured;work": spin(1000)}
    assert inside("measured", kernel) == 3 + 4 + spin(1000)


HANDLED = """
    kernel
    load_tables
    int $0x80
    int $0x80
    cli
    hlt
handler:
    spin 1000
    iret
    tables
"""


def test_a_handler_has_finished_at_its_iret(tmp_path):
    command = boot(assemble(tmp_path, "handled", HANDLED))
    said = bareperf(
        "stat", "--vm", "-x,", "-e", "instructions", "--inside", "handler", "--", *command
    )
    assert f"{2 * spin(1000)},,instructions" in said.stderr
