"""Builds vpmu/patterns.c for Linux and for the reference kernel, with commands that run it."""

import subprocess
from pathlib import Path
from typing import List, NamedTuple

from harness import LIBDIR, ROOT, bareperf

NAMES = ["sort", "multiply", "stencil", "hash", "search"]
# Two levels and virtual addresses, as Cachegrind has; the sizes are those of zen4's first two.
CACHEGRIND_GEOMETRY = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=1048576,8,64"]
AS_CACHEGRIND = ["--model-set", "l3.size=0", "--model-set", "physical=0"]
# With these, both compilers make the same instructions.
FLAGS = ["-O2", "-fno-pie", "-fno-omit-frame-pointer", "-fcf-protection=none"]


class Programs(NamedTuple):
    linux: Path
    reference: Path


def build(folder: Path) -> Programs:
    programs = Programs(folder / "patterns-linux", folder / "patterns")
    source = str(ROOT / "qemu-tests/vpmu/patterns.c")
    subprocess.run(["gcc", *FLAGS, "-static", source, "-o", str(programs.linux)], check=True)
    bareperf("cc", *FLAGS, source, "-o", programs.reference)
    return programs


def cachegrind(programs: Programs, output: Path, *arguments: object) -> List[str]:
    options = ["--cache-sim=yes", "--branch-sim=yes", f"--cachegrind-out-file={output}"]
    command = ["valgrind", "--tool=cachegrind", *options, *CACHEGRIND_GEOMETRY, programs.linux]
    return list(map(str, [*command, *arguments]))


def plain_qemu(program: Path) -> List[object]:
    """The kernel runs the module named sh, with its default arguments, and then powers off."""
    board = "-cpu max,la57=off -m 2G -nodefaults -display none -icount shift=0,sleep=off"
    return [
        *("qemu-system-x86_64", *board.split(), "-no-reboot", "-append", "shell"),
        *("-kernel", LIBDIR / "kernel.boot", "-initrd", f"{program} sh"),
    ]
