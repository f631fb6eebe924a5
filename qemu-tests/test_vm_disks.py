"""A guest that boots from a disk, in real mode; and runs that repeat though a disk takes part."""

import subprocess

import fetched
import pytest
from guests import GUEST, ROUNDS, UNIT, count_of, qemu, record
from harness import bareperf, folded, info

SECTOR = GUEST / "sector.elf"
MACHINE = "qemu-system-x86_64 -nodefaults -display none -device isa-debug-exit,iobase=0xf4".split()
COUNT_DOWN = 2 + 50_000
STEADY = {
    "ide": "-hda disk",
    "ide, qcow2": "-snapshot -drive file=disk,format=raw",
    "floppy": "-fda disk -boot a",
    "ahci": "-M q35 -drive file=disk,format=raw",
    "virtio": "-drive file=disk,format=raw,if=virtio",
    "legacy virtio": "-blockdev file,filename=disk,node-name=d "
    "-device virtio-blk-pci,drive=d,disable-modern=on",
}


@pytest.fixture
def folder(tmp_path):
    subprocess.run(
        ["objcopy", "-O", "binary", "-j", ".text", SECTOR, tmp_path / "disk"], check=True
    )
    with open(tmp_path / "disk", "ab") as disk:
        disk.truncate(1440 * 1024)
    return tmp_path


def boot(folder, words, *choice, **options):
    command = [*MACHINE, *words.split()]
    return record(folder, "--exact", *choice, command=command, cwd=folder, **options)


def assert_repeats(folder, words, *choice):
    recordings = set()
    for _ in range(3):
        _, stacks = boot(folder, words, "--image", SECTOR, *choice)
        recordings.add((folder / "vm.data").read_bytes())
    assert stacks["kernel;start;count_down"] == COUNT_DOWN
    assert len(recordings) == 1 and info(folder / "vm.data")["repeatable"]


@pytest.mark.parametrize("kind", STEADY)
def test_a_run_repeats_though_it_polls_a_disk(folder, kind):
    assert_repeats(folder, STEADY[kind])


@pytest.mark.slow
@pytest.mark.newer_qemu
@pytest.mark.parametrize("version", [10, 11])
@pytest.mark.parametrize("kind", ["ide", "ahci", "virtio"])
def test_disks_repeat_on_a_newer_qemu(folder, kind, version):
    assert_repeats(folder, STEADY[kind], "--qemu", fetched.qemu(version))


@pytest.mark.parametrize("cpus", [1, 2])
def test_a_disk_that_is_left_alone_takes_fifty_thousand_instructions(folder, cpus):
    command = qemu("dma", "-smp", cpus, "-drive", f"file={folder}/disk,format=raw")
    _, stacks = record(folder, "--exact", command=command)
    # Each wait is 20,003 instructions, so it is over after the third.
    assert count_of(stacks, ";dma;known") == ROUNDS * 3 * (3 + 2 * UNIT // 10)


@pytest.mark.parametrize("cpus", [1, 2])
def test_a_run_repeats_though_it_halts_while_a_disk_works(folder, cpus):
    command = qemu("sleepy_dma", "-smp", cpus, "-drive", f"file={folder}/disk,format=raw")
    recordings = set()
    for _ in range(3):
        record(folder, "-e", "instructions", "-c", "100", command=command)
        recordings.add((folder / "vm.data").read_bytes())
    assert len(recordings) == 1


@pytest.mark.parametrize(
    "words, named",
    [
        ("-drive file=disk,format=raw,if=none,id=d -device nvme,drive=d,serial=1", "-device nvme"),
        (
            "-object iothread,id=t -drive file=disk,format=raw,if=none,id=d "
            "-device virtio-blk-pci,drive=d,iothread=t",
            "-device virtio-blk-pci",
        ),
        ("-hda disk -netdev hubport,id=n,hubid=0", "-netdev hubport"),
    ],
)
def test_a_device_that_does_not_repeat_is_named(folder, words, named):
    boot(folder, words)
    assert info(folder / "vm.data")["unrepeatable"].startswith(f"the host sets the pace of {named}")


def test_a_kernel_that_was_recorded_with_no_image_is_named_later(folder):
    done, _ = boot(folder, "-hda disk")
    assert "give the kernel with --image" in done.stderr
    assert "--image" in bareperf("report", folder / "vm.data").stderr
    assert count_of(folded(folder / "vm.data", "--image", SECTOR), ";count_down") == COUNT_DOWN


@pytest.mark.parametrize("card", ["std", "cirrus"])
def test_text_on_the_screen_begins_and_ends_a_measurement(folder, card):
    words = f"-hda disk -vga {card}"
    _, stacks = boot(folder, words, "--image", SECTOR, "--from-output", "disk read")
    assert count_of(stacks, ";count_down") == COUNT_DOWN and count_of(stacks, ";read_disk") == 0
    _, stacks = boot(folder, words, "--image", SECTOR, "--until-output", "disk read")
    assert count_of(stacks, ";count_down") == 0 < count_of(stacks, ";read_disk")
