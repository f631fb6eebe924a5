"""A guest that boots from a disk, in real mode; and runs that repeat though a disk takes part."""

import struct
import subprocess

import chunks
import fetched
import pytest
from guests import GUEST, ROUNDS, UNIT, count_of, qemu, record
from harness import bareperf, folded, info
from snippets import MACHINE

SECTOR = GUEST / "sector.elf"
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
        (
            '-object {"qom-type":"iothread","id":"t"} -drive file=disk,format=raw,if=none,id=d '
            '-device {"driver":"virtio-blk-pci","drive":"d","iothread":"t"}',
            '-device {"driver":"virtio-blk-pci"',
        ),
        ("-global virtio-blk-pci.ioeventfd=true -drive file=disk,format=raw,if=virtio", "-drive"),
        ("-hda disk -readconfig /dev/null", "-hda disk and -readconfig"),
        ("-hda disk -netdev hubport,id=n,hubid=0", "-netdev hubport"),
    ],
)
def test_a_device_that_does_not_repeat_is_named(folder, words, named):
    boot(folder, words)
    assert info(folder / "vm.data")["unrepeatable"].startswith(f"the host sets the pace of {named}")


def test_a_timer_of_a_disk_on_the_hosts_clock_does_not_hang_the_machine(folder):
    # It is due at once, and so while the request is held.
    disk = "-drive driver=null-co,read-zeroes=on,latency-ns=1,size=1M"
    command = qemu("dma", *disk.split())
    record(folder, "--exact", "--timeout", "60", command=command)
    assert "on the host's clock" in info(folder / "vm.data")["unrepeatable"]


def test_a_timer_of_a_disk_on_the_guests_clock_does_not_hang_the_machine(folder):
    # A request is held for 51 ms at this shift, so one nearly always is when the cache is cleaned.
    cluster = 1 << 16
    empty = b"QFI\xfb", 2, 16, 16 * cluster, 1, cluster, 2 * cluster, 1
    (folder / "qcow2").write_bytes(struct.pack(">4sI12xIQ4xIQQI", *empty).ljust(3 * cluster, b"\0"))
    disk = f"file={folder}/qcow2,cache-clean-interval=1"
    command = qemu("sleepy_dma", "-icount", "shift=10", "-drive", disk)
    record(folder, "--exact", "--timeout", "60", command=command)
    assert info(folder / "vm.data")["repeatable"]


def test_a_disk_that_fails_ends_its_request(folder):
    (folder / "faults").write_text('[inject-error]\nevent = "read_aio"\nsector = "1"\n')
    choice = ["--image", SECTOR, "--duration", "0.01"]
    _, stacks = boot(folder, "-drive file=blkdebug:faults:disk,format=raw", *choice)
    # It waits for ever on the firmware's error.
    assert count_of(stacks, ";read_disk") > 5_000_000 and info(folder / "vm.data")["repeatable"]


@pytest.mark.slow
def test_a_disk_that_does_not_answer_holds_qemu_for_five_seconds_at_most(folder):
    disk = "-blockdev null-co,node-name=d,latency-ns=6000000000 -device ide-hd,drive=d"
    # With a geometry, QEMU itself does not read the disk.
    words = f"{disk},cyls=1,heads=1,secs=63,bios-chs-trans=none"
    boot(folder, words, "--duration", "1")
    assert "took the host too long" in info(folder / "vm.data")["unrepeatable"]


def test_a_kernel_that_was_recorded_with_no_image_is_named_later(folder):
    done, _ = boot(folder, "-hda disk")
    assert "give the kernel with --image" in done.stderr
    assert "--image" in bareperf("report", folder / "vm.data").stderr
    assert count_of(folded(folder / "vm.data", "--image", SECTOR), ";count_down") == COUNT_DOWN


def kept_bytes(recording):
    """By address, as docs/recording-format.md has them."""
    kept = {}
    for kind, content in chunks.unpack(recording.read_bytes()):
        if kind == chunks.CODE:
            _, _, address, ran, page = struct.unpack("<IIQ512s512x4096s", content)
            for at, byte in enumerate(page):
                if ran[at // 8] >> at % 8 & 1:
                    kept[address & ~0xFFF | at] = byte
                else:
                    assert byte == 0
    return kept


# A fault in the middle of a block, and then a branch that is not taken, each before a secret.
SECRETS = """
    .code16
start:
    xor %ax, %ax
    mov %ax, %ds
    movl $handler, 0
    div %al
    .ascii "ABCDEFGH"
handler:
    mov $20000, %cx
    loop .
    jcxz 1f
    jmp secret
1:  out %al, $0xf4
secret:
    .ascii "IJKLMNOP"
    .org 510
    .word 0xaa55
"""


@pytest.mark.parametrize("choice", [["--exact"], ["-g", "-c", "1000"]], ids=["exact", "sampled"])
def test_a_recording_keeps_the_instructions_that_ran_and_no_other_byte(folder, choice):
    (folder / "secrets.s").write_text(SECRETS)
    link = "gcc -m32 -nostdlib -static -Wl,-e,0x7c00,-Ttext=0x7c00,--oformat=binary,--build-id=none"
    subprocess.run([*link.split(), "secrets.s", "-o", "sector"], cwd=folder, check=True)
    sector = (folder / "sector").read_bytes()
    record(folder, *choice, command=[*MACHINE, "-hda", "sector"], cwd=folder)
    first, second = sector.index(b"ABCD"), sector.index(b"IJKL")
    # DIV, JMP and OUT have two bytes each. The first faults, and the second is jumped over.
    ran = [*range(first - 2), *range(first + 8, second - 4), second - 2, second - 1]
    kept = {at: byte for at, byte in kept_bytes(folder / "vm.data").items() if at >> 12 == 7}
    expected = [(0x7C00 + at, sector[at]) for at in ran]
    # No sample need come after the loop.
    assert sorted(kept.items()) in (
        [expected] if "--exact" in choice else [expected, expected[:-4]]
    )


@pytest.mark.parametrize("card", ["std", "cirrus"])
def test_text_on_the_screen_begins_and_ends_a_measurement(folder, card):
    words = f"-hda disk -vga {card}"
    _, stacks = boot(folder, words, "--image", SECTOR, "--from-output", "disk read")
    assert count_of(stacks, ";count_down") == COUNT_DOWN and count_of(stacks, ";read_disk") == 0
    _, stacks = boot(folder, words, "--image", SECTOR, "--until-output", "disk read")
    assert count_of(stacks, ";count_down") == 0 < count_of(stacks, ";read_disk")
