"""The reference kernel and its shell on several machines, started by QEMU alone or from the ISO."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import LIBDIR, ROOT, compile_program
from machines import WORKLOADS, ask_monitor, boot, machine, monitor_socket
from measuring import PATIENCE, needs_kvm

GRUB_FONT = "/usr/share/grub/ascii.h"
# APIC ids 0, 1, 2 and 4, 5, 6.
GAPS = "-smp 6,sockets=2,cores=3"

TOUR = r"""
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    printf("visited");
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
        cpu_set_t set;

        CPU_ZERO(&set);
        CPU_SET(cpu, &set);
        sched_setaffinity(0, sizeof set, &set);
        printf(" %d", sched_getcpu());
    }
    puts(".");
}
"""


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("tour"), "tour", TOUR)


@pytest.fixture
def shell():
    with boot("-smp 2") as console:
        console.read_until(b"$ ")
        yield console


def check_machine(console, cpus, mebibytes):
    assert console.run("tour") == f"visited {' '.join(map(str, range(cpus)))}.\n"
    assert console.run("forkstorm 20") == "20 forks leaked 0 pages and 0 tasks\n"
    pages = int(re.search(r"of (\d+) pages", console.run("free"))[1])
    assert mebibytes - 32 < pages // 256 < mebibytes
    console.power_off()


@pytest.mark.parametrize(
    "options, cpus, mebibytes",
    [
        ("-machine pc", 1, 32),
        ("-machine pc -smp 16", 16, 128),
        (f"-machine q35 {GAPS}", 6, 5120),
        ("-machine q35 -smp 18,maxcpus=24", 16, 128),
        ("-machine pc -smp 2,maxcpus=4 -cpu max", 2, 128),
        pytest.param(f"-accel kvm -cpu host -bios qboot.rom {GAPS}", 6, 128, marks=needs_kvm),
    ],
)
def test_boots_silently_uses_every_cpu_and_powers_off(tour, options, cpus, mebibytes):
    with boot(f"{options} -m {mebibytes}", "shell", tour) as console:
        assert console.read_until(b"$ ") == "$ "
        check_machine(console, cpus, mebibytes)


def test_programs_run_in_memory_above_4_gib():
    with boot("-machine pc,max-ram-below-4g=16M -m 128") as console:
        console.read_until(b"$ ")
        assert console.run("chase 65536 1000") == ""


@pytest.mark.parametrize(
    "command_line, message",
    [("ring=1x", "ring=1x: give a number"), ("ring=1073741824", "no memory for 1 rings")],
)
def test_a_bad_ring_size_is_named_and_ends_the_boot(command_line, message):
    with boot("", command_line) as console:
        assert message in console.read_until(b"\n")
        assert console.qemu.wait(PATIENCE) == 0


def test_the_shell_lists_and_kills_a_job_with_its_threads(shell):
    pid = re.fullmatch(r"\[(\d+)\] spinners\n", shell.run("spinners 3 &"))[1]
    listings = (shell.run("sleep 0.01; ps") for _ in range(100))
    tasks = next(text for text in listings if "spinner-1" in text and "spinner-2" in text)
    assert [row.split()[0] for row in tasks.splitlines() if "spinner" in row] == [pid] * 3
    assert shell.run(f"kill {pid}; wait") == f"[{pid}]: Killed\n"
    assert "spinner" not in shell.run("ps")


def test_ctrl_c_ends_the_foreground_program_alone(shell):
    shell.run("steady &")
    shell.type("sh\r")
    shell.read_until(b"\n$ ")
    shell.type("\x03")
    assert shell.read_until(b"\n$ ") == "^C\nsh: Interrupt\n$ "
    assert "steady" in shell.run("ps")


def test_typing_can_be_corrected(shell):
    assert "pages free" in shell.run("nonsense\x15frex\x7fe")


def test_the_shell_explains_what_goes_wrong(shell):
    assert shell.run("nonsense") == "sh: nonsense: no such program (try ls or help)\n"
    assert "no program has the id 1" in shell.run("kill 1")
    assert "address 0x8\ntestbench: Segmentation fault" in shell.run("testbench fault")


@pytest.fixture(scope="module")
def iso(tmp_path_factory, tour):
    image = tmp_path_factory.mktemp("iso") / "bareperf.iso"
    files = [LIBDIR / "kernel.boot", *WORKLOADS.iterdir(), tour]
    subprocess.run([ROOT / "boards/pc/make-iso", image, "probe shell", *files], check=True)
    return image


def read_screen(picture):
    """The text in a PPM picture, by GRUB's font."""
    font = bytes.fromhex("".join(re.findall(r"0x(..)", Path(GRUB_FONT).read_text())))
    characters = {font[16 * code : 16 * code + 16]: chr(code) for code in range(32, 127)}
    _, size, _, pixels = picture.split(b"\n", 3)
    width, height = map(int, size.split())
    bits = "".join("01"[red > 127] for red in pixels[::3])

    def character(x, y):
        starts = range(y * width + x, (y + 16) * width, width)
        return characters.get(bytes(int(bits[at : at + 8], 2) for at in starts), "?")

    return [
        "".join(character(x, y) for x in range(0, width - 7, 8)).rstrip()
        for y in range(0, height - 15, 16)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("medium", ["cdrom", "disk"])
@pytest.mark.parametrize("firmware", ["-machine pc", "-machine q35 -bios /usr/share/ovmf/OVMF.fd"])
def test_the_iso_boots_by_bios_and_uefi(iso, firmware, medium, tmp_path):
    drive = f"file={iso},format=raw,snapshot=on,media={medium}"
    options = f"{firmware} {GAPS} -m 5G -vga std -monitor unix:"
    with (
        monitor_socket() as monitor,
        machine(f"{options}{monitor},server,nowait", "-drive", drive) as console,
    ):
        report = console.read_until(b"\n$ ").splitlines()[:-1]
        assert "counters" in str(report).lower()
        ask_monitor(monitor, f"screendump {tmp_path / 'screen'}")
        shown = [line for line in read_screen((tmp_path / "screen").read_bytes()) if line]
        assert len(shown) > 3 and "".join(report).replace(" ", "").endswith(
            "".join(shown).replace(" ", "")
        )
        check_machine(console, 6, 5120)
