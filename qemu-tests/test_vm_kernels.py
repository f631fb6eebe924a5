"""--vm on kernels that this project did not write."""

import gzip
import hashlib
import random
import re
import subprocess
from pathlib import Path

import fetched
import pytest
from guests import BOARD, ROUNDS, count_of, known, qemu, record
from harness import ROOT, bareperf, info
from measuring import PATIENCE, share

GRUB = Path("/usr/lib/grub/i386-pc")


def at_work(stacks):
    return {path: count for path, count in stacks.items() if not path.endswith("[idle]")}


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["", ".map"])
def test_xen_gets_its_names_and_chains(tmp_path, suffix):
    root = fetched.packages("xen-hypervisor-4.17-amd64", "xen-hypervisor-4.17-amd64-dbg")
    xen = tmp_path / "xen"
    xen.write_bytes(gzip.decompress(next(root.glob("boot/xen-*.gz")).read_bytes()))
    symbols = root / f"usr/lib/debug/boot/xen-syms-4.17-amd64{suffix}"
    # Any file will do for a first domain that is never built.
    machine = ["-cpu", "max,la57=off", "-kernel", xen, "-initrd", symbols]
    choice = ["-g", "-F", "50000", "--image", symbols, "--until", "construct_dom0"]
    _, stacks = record(tmp_path, *choice, command=[*BOARD, *machine, "-append", "xen"])
    stacks = at_work(stacks)
    assert share(stacks, r"\[unknown\]$") < 1
    assert share(stacks, ";__start_xen;") > 90
    assert share(stacks, ";__start_xen;init_xen_time;") > 0


def linux(initramfs, *words):
    kernel = next(fetched.linux().glob("boot/vmlinuz-*"))
    line = " ".join(["console=ttyS0 quiet panic=-1", *words])
    return [*BOARD, "-kernel", kernel, "-initrd", initramfs, "-append", line]


@pytest.mark.slow
def test_linux_is_named_by_its_symbol_list_wherever_it_puts_itself(tmp_path):
    symbols = tmp_path / "System.map"
    dump = fetched.initramfs(tmp_path / "first", "grep ' [tTwW] ' /proc/kallsyms >/dev/ttyS1")
    unmoved = [*linux(dump, "nokaslr"), "-serial", f"file:{symbols}"]
    subprocess.run(unmoved, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=900)

    program = tmp_path / "known"
    source = ROOT / "qemu-tests/vpmu/known.S"
    subprocess.run(["gcc", "-nostdlib", "-static", "-DROUNDS=20000000", source, "-o", program])
    script = (
        "head -1 /proc/kallsyms; echo begin; known; dd if=/dev/urandom of=/dev/null bs=1M count=8"
    )
    command = linux(fetched.initramfs(tmp_path / "second", f"{script}; echo end", program))
    images = ["--image", symbols, "--image", program]
    texts = ["--from-output", "begin\n", "--until-output", "end\n"]
    done, stacks = record(tmp_path, "-g", *images, *texts, command=command, timeout=900)
    stacks = at_work(stacks)
    assert symbols.read_text().split()[0] not in done.stdout, "it did not move"
    assert share(stacks, "^known;_start;heavy$") > 5
    assert share(stacks, "^known;.*vfs_read") == 0
    chain = r";do_syscall_64;ksys_read;vfs_read;get_random_bytes_user;.*chacha_permute$"
    assert share(stacks, chain) > 0.99 * share(stacks, "chacha_permute$") > 5


@pytest.mark.slow
def test_linux_is_named_later_by_its_symbol_list(tmp_path):
    symbols = tmp_path / "System.map"
    dump = fetched.initramfs(tmp_path, "grep ' [tTwW] ' /proc/kallsyms >/dev/ttyS1")
    record(tmp_path, "-g", command=[*linux(dump), "-serial", f"file:{symbols}"], timeout=900)
    done = bareperf("script", "--image", symbols, tmp_path / "vm.data")
    frames = re.findall(r"^\s+ffffffff\w+ (\S+)", done.stdout, re.MULTILINE)
    assert len(frames) > 10_000 and "[unknown]" not in frames
    assert "does not match" not in done.stderr


@pytest.mark.slow
def test_linux_copies_from_disk_to_disk_and_does_so_the_same_way_twice(tmp_path):
    data = random.Random(1).randbytes(4 << 20)
    (tmp_path / "from").write_bytes(data)
    (tmp_path / "to").write_bytes(bytes(len(data)))
    drivers = "ata_piix", "sd_mod", "virtio_pci", "virtio_blk"
    fetched.add_modules(tmp_path / "initramfs/modules", drivers)
    script = """
        for module in /modules/*; do insmod $module; done
        until [ -e /dev/sda ]; do sleep 0.1; done
        dd if=/dev/sda of=/dev/vda bs=64k oflag=direct
        dd if=/dev/vda bs=64k iflag=direct | md5sum"""
    disks = [
        "-snapshot",
        "-drive",
        "file=from,format=raw",
        "-drive",
        "file=to,format=raw,if=virtio",
    ]
    command = [*linux(fetched.initramfs(tmp_path, script)), *disks, "-smp", "2"]
    recordings = set()
    for _ in range(2):
        done, _ = record(tmp_path, command=command, cwd=tmp_path, timeout=900)
        assert hashlib.md5(data).hexdigest() in done.stdout
        recordings.add((tmp_path / "vm.data").read_bytes())
    assert info(tmp_path / "vm.data")["repeatable"] and len(recordings) == 1


@pytest.mark.slow
def test_a_virtio_disk_with_several_requests_at_once_is_said_not_to_repeat(tmp_path):
    (tmp_path / "disk").write_bytes(bytes(16 << 20))
    fetched.add_modules(tmp_path / "initramfs/modules", ["virtio_pci", "virtio_blk"])
    script = """
        for module in /modules/*; do insmod $module; done
        dd if=/dev/vda of=/dev/null bs=16M iflag=direct"""
    disk = ["-drive", "file=disk,format=raw,if=virtio"]
    record(tmp_path, command=[*linux(fetched.initramfs(tmp_path, script)), *disk], cwd=tmp_path)
    assert "in the host's order" in info(tmp_path / "vm.data")["unrepeatable"]


@pytest.mark.slow
def test_grub_is_measured_from_a_disk_image(tmp_path):
    (tmp_path / "early").write_text("serial\nterminal_output serial\nhelp\necho all done\n")
    modules = "biosdisk serial terminal echo help".split()
    build = ["grub-mkimage", "-O", "i386-pc", "-p", "/", "-c", tmp_path / "early", *modules]
    subprocess.run([*build, "-o", tmp_path / "core"], check=True)
    core = (tmp_path / "core").read_bytes()
    disk = tmp_path / "disk"
    disk.write_bytes(((GRUB / "boot.img").read_bytes() + core).ljust(1 << 20, b"\0"))
    choice = ["--exact", "--image", GRUB / "kernel.img", "--until-output", "all done"]
    record(tmp_path, *choice, command=[*BOARD, "-drive", f"file={disk},format=raw"])
    report = bareperf(
        "report", "--no-children", "-g", "none", "--sort", "dso", tmp_path / "vm.data"
    )
    assert float(re.search(r"([\d.]+)% +kernel\.img", report.stdout)[1]) > 10


UEFI_PROGRAM = """
__attribute__((noipa)) void spin(long n) { __asm__ volatile("1: dec %0; jnz 1b" : "+D"(n)); }
__attribute__((noipa)) void finished(void) {}
void *volatile relocated = spin;
void efi_main(void) {
    /* A few bytes would not be enough to know it by. */
    #pragma GCC unroll 20
    for (int i = 0; i < 20; i++)
        spin(25000);
    finished();
    __asm__ volatile("");
}
"""


@pytest.mark.slow
def test_a_uefi_program_is_found_wherever_the_firmware_loads_it(tmp_path):
    (tmp_path / "boot.c").write_text(UEFI_PROGRAM)
    flags = "-O2 -g -fpie -ffreestanding -fno-ident -fno-asynchronous-unwind-tables".split()
    subprocess.run(["gcc", *flags, "-c", "boot.c"], cwd=tmp_path, check=True)
    link = "ld -m i386pep --subsystem 10 -e efi_main -b elf64-x86-64 boot.o -o boot.efi"
    subprocess.run(link.split(), cwd=tmp_path, check=True)
    firmware = ["-bios", "/usr/share/ovmf/OVMF.fd", "-icount", "shift=7", "-kernel", "boot.efi"]
    choice = ["--exact", "--from", "efi_main", "--until", "finished", "--timeout", PATIENCE]
    _, stacks = record(tmp_path, *choice, command=[*BOARD, *firmware], cwd=tmp_path)
    assert count_of(stacks, ";efi_main;spin") == 20 * (2 * 25_000 + 1)


@pytest.mark.slow
@pytest.mark.newer_qemu
@pytest.mark.parametrize("version", [10, 11])
def test_a_newer_qemu_gives_the_same_counts(tmp_path, version):
    choice = ["--qemu", fetched.qemu(version), "--exact", "--inside", "first_task"]
    _, stacks = record(tmp_path, *choice, "--until-output", "x", command=qemu("tasks"), status=3)
    assert count_of(stacks, ";first_task;yield_and_work;known") == ROUNDS * known(1)
