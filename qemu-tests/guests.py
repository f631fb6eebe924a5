"""The test guest of qemu-tests/guest, and what its scenes cost by arithmetic."""

import shlex

from harness import BUILD, bareperf, folded

GUEST = BUILD / "guest"
KERNEL = GUEST / "guest.elf"
UNIT = 100_000
ROUNDS = 20
# The status of QEMU when the guest switches it off.
POWERED_OFF = 1
# For any other kernel.
BOARD = "qemu-system-x86_64 -m 512 -nodefaults -display none -no-reboot -serial stdio".split()


def known(units):
    """The instructions of one call of known()."""
    return 3 + 2 * units * UNIT


def qemu(scene, *more, kernel=KERNEL, target="x86_64"):
    board = ["-nodefaults", "-display", "none", "-device", "isa-debug-exit,iobase=0xf4"]
    machine = [*board, "-serial", "stdio", "-kernel", kernel, "-append", scene]
    return [f"qemu-system-{target}", *map(str, [*machine, *more])]


def with_x2apic(folder, emulator):
    """A QEMU that adds `x2apic` to the reference kernel's command line."""
    script = folder / "qemu-x2apic"
    script.write_text(
        f"""#!/bin/sh
for word; do
    shift
    case $word in ring=*) word="$word x2apic" ;; esac
    set -- "$@" "$word"
done
exec {shlex.quote(str(emulator))} "$@"
"""
    )
    script.chmod(0o755)
    return script


def record(folder, *args, command, **options):
    """Records a command under --vm. Gives the finished process, and the folded stacks."""
    path = folder / "vm.data"
    done = bareperf("record", "--vm", "-o", path, *args, "--", *command, **options)
    return done, folded(path) if path.exists() else {}


def stat(*args, command):
    """Each event's count under --vm, by its name."""
    lines = bareperf("stat", "--vm", "-x,", *args, "--", *command).stderr.splitlines()
    rows = (line.split(",") for line in lines if not line.startswith(("bareperf:", "#")))
    return {row[2]: float(row[0]) for row in rows}


def count_of(stacks, ending):
    """The sum of the paths that end so."""
    return sum(count for path, count in stacks.items() if path.endswith(ending))
