"""A program and a kernel for the tests of check, whose costs follow by arithmetic."""

import json
import subprocess
from pathlib import Path
from typing import Any, Dict, List

from harness import bareperf, compile_program

ROUNDS = 100_000

# `hot` runs 2 + (2 + EXTRA) * ROUNDS instructions, and `steady` 2 + 2 * ROUNDS.
LOOPS = f"""
.macro function name, extra
    .globl \\name
    .type \\name, @function
\\name:
    mov ${ROUNDS}, %ecx
1:  .fill \\extra, 1, 0x90
    dec %ecx
    jnz 1b
    ret
    .size \\name, . - \\name
.endm
    .text
    function hot, EXTRA
    function steady, 0
    .section .note.GNU-stack, "", @progbits
"""

PROGRAM = r"""
#include <bareperf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void hot(void), steady(void);

__attribute__((noipa)) void outer(void)
{
    hot();
    __asm__ volatile("");
}

__attribute__((noipa)) void dive(int depth)
{
    depth ? dive(depth - 1) : hot();
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";

    printf("I am %s\n", argv[0]);
    if (strcmp(what, "fail") == 0)
        return 7;
    if (strcmp(what, "crash") == 0)
        __builtin_trap();
    for (int i = 0; strcmp(what, "bury") == 0 && i < atoi(argv[2]); i++) {
        if (fork() == 0)
            __builtin_trap();
        wait(NULL);
    }
    while (strcmp(what, "hang") == 0)
        steady();
    if (strcmp(what, "dive") == 0)
        dive(5000);
    while (strcmp(what, "read") == 0 && getchar() != EOF)
        steady();
    if (strcmp(what, "mark") == 0)
        bareperf_region_begin(argv[2]);
    outer();
    if (strcmp(what, "mark") == 0 && argc == 3)
        bareperf_region_end();
    steady();
}
"""

# `work` calls both loops. With PANIC, the machine is switched off between the two.
KERNEL = """
    .text
    .long 0x1badb002, 0, -0x1badb002
    .globl _start
    .type _start, @function
_start:
    mov $0x80000, %esp
    .rept CALLS
    call work
    .endr
    call finished
    .size _start, . - _start

    .type work, @function
work:
    call hot
    .if PANIC
    mov $1, %al
    out %al, $0xf4
2:  jmp 2b
    .endif
    call steady
    ret
    .size work, . - work

    .type finished, @function
finished:
    mov $'!', %al
    out %al, $0xe9
    mov $0, %al
    out %al, $0xf4
3:  jmp 3b
    .size finished, . - finished
"""
FINISHED_STATUS = 1


def loop_cost(extra: int) -> int:
    return 2 + (2 + extra) * ROUNDS


def build_program(folder: Path, name: str, extra: int, *flags: str) -> Path:
    (folder / "loops.s").write_text(LOOPS)
    loops = [f"-Wa,--defsym,EXTRA={extra}", str(folder / "loops.s")]
    return compile_program(folder, name, PROGRAM, *loops, *flags)


def build_kernel(folder: Path, name: str, extra: int, panic: bool = False, calls: int = 1) -> Path:
    command = ["gcc", "-m32", "-nostdlib", "-static", "-no-pie", "-x", "assembler", "-"]
    command += [f"-Wa,--defsym,EXTRA={extra},--defsym,PANIC={int(panic)}", "-o", name]
    command += [f"-Wa,--defsym,CALLS={calls}"]
    command += ["-Wl,-N,-Ttext=0x100000,--build-id=none,--no-warn-rwx-segments"]
    subprocess.run(command, input=KERNEL + LOOPS, text=True, cwd=folder, check=True)
    return folder / name


def boot(kernel: object) -> List[object]:
    devices = ["-device", "isa-debug-exit,iobase=0xf4", "-debugcon", "null"]
    board = ["-nodefaults", "-display", "none", "-m", "16M", "-bios", "qboot.rom"]
    return ["qemu-system-i386", *board, *devices, "-kernel", kernel]


def check(baseline: Path, *args: object, **options: Any) -> "subprocess.CompletedProcess[str]":
    return bareperf("check", "--baseline", baseline, *args, **options)


def verdicts(baseline: Path, *args: object, **options: Any) -> Dict[str, Any]:
    report = json.loads(check(baseline, "--json", *args, **options).stdout)
    return {benchmark["name"]: benchmark for benchmark in report["benchmarks"]}
