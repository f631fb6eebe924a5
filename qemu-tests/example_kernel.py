"""The example kernel of qemu-tests/example, and how to run it."""

import subprocess

from harness import LIBDIR, ROOT, bareperf

SOURCES = ROOT / "qemu-tests/example"
QEMU = ["qemu-system-i386", "-nodefaults", "-display", "none", "-no-reboot", "-m", "32M"]


def build_with_no_id(folder):
    """The console port, as a kernel that states no build id."""
    port = (SOURCES / "port_console.c").read_text().replace("sizeof build_id", "0")
    (folder / "port.c").write_text(port)
    files = [SOURCES / name for name in ("example.ld", "boot.S", "kernel.c")]
    flags = "-m32 -O2 -ffreestanding -fno-pie -mgeneral-regs-only -nostdlib -static -o kernel"
    library = [f"-I{SOURCES}", f"-I{LIBDIR}/lib", LIBDIR / "lib/i386/libbareperf.a"]
    subprocess.run(
        ["gcc", *flags.split(), "-T", *files, "port.c", *library], cwd=folder, check=True
    )
    return folder / "kernel"


def console_log(folder, kernel, *options):
    log = folder / "console.log"
    bareperf("vm", *options, "--", *QEMU, "-serial", f"file:{log}", "-kernel", kernel)
    return log
