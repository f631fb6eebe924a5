"""pull: the buffers of a kernel that panicked, in each form that memory can take."""

import base64
import re
import struct
import subprocess
import zlib

import pytest
from harness import BUILD, bareperf, folded, info
from machines import ask_monitor, boot, monitor_socket
from measuring import Vm, share, start, wait_for

SIGNATURE = b"bareperf control"
CONTROL_SIZE = 2080
VERSION_AT, GEOMETRY_AT = 16, 32
RING_HEADER, BLOCK_HEADER = 128, 40
GIB = 1 << 30


@pytest.fixture(scope="module")
def crash(tmp_path_factory):
    """A flight recording that ends in a panic, and the memory that it was taken from."""
    folder = tmp_path_factory.mktemp("crash")
    with Vm(folder, "--memory", "64M", "-m", "16K") as vm:
        options = ["--target", vm.link, "-o", folder / "recorded", "-c", 40009]
        recorder = start("record", "--overwrite", *options)
        wait_for((folder / "recorded").exists)
        vm.type("forker 80")
        bareperf("pull", "--target", vm.link, "-o", folder / "live")
        vm.process.stdin.write("split 8; testbench panic\n")
        vm.process.stdin.flush()
        recorder.communicate()
        assert recorder.returncode == 3
        subprocess.run(["cp", vm.link.removeprefix("mem:"), folder / "ram"], check=True)
    return folder


@pytest.fixture(scope="module")
def area(crash):
    ram = (crash / "ram").read_bytes()
    at = next(at for at in range(0, len(ram), 4096) if ram.startswith(SIGNATURE + b"\1\0", at))
    rings, stride = struct.unpack_from("<II", ram, at + GEOMETRY_AT)
    return ram[at : at + rings + stride]


def assert_pulls_the_recording(crash, folder, *place):
    done = bareperf("pull", *place, "-o", folder / "pulled")
    assert "panicked" in done.stderr
    assert folded(folder / "pulled") == folded(crash / "recorded")


def test_a_flight_recorder_shows_the_last_moments(crash):
    assert share(folded(crash / "live"), "^forker;(child|parent)_work") > 40
    assert folded(crash / "recorded")["split;leaf"] == pytest.approx(160, rel=0.1)
    assert info(crash / "recorded")["samples"] < 320e6 / 40009 / 2


def test_a_flight_recorder_has_names_for_all_but_its_oldest_samples(tmp_path):
    options = ["--overwrite", "-m", "128K", "-e", "instructions", "-c", 5003]
    bareperf("record", *options, "--", "syscalls", 3000000, cwd=tmp_path)
    held = info(tmp_path / "bareperf.data")
    assert held["missing_blocks"] > 0
    # Of 32 blocks, every fifth restates the tasks.
    assert share(folded(tmp_path / "bareperf.data"), r"^\[unknown\]") < 100 * 5 / 31
    build_ids = [image["build_id"] for image in held["images"]]
    assert len(build_ids) == len(set(build_ids))


def test_a_memory_file_gives_what_the_live_link_gave(crash, tmp_path):
    assert_pulls_the_recording(crash, tmp_path, "--target", f"mem:{crash / 'ram'}")
    assert_pulls_the_recording(crash, tmp_path, crash / "ram")


def test_a_dump_is_searched_above_4_gib(crash, area, tmp_path):
    # As QEMU writes them, the segments are not aligned in the file.
    segments = [(0x480, 0, 3 * GIB), (0x480 + 3 * GIB, 4 * GIB, 2 * GIB)]
    with (tmp_path / "dump").open("wb") as dump:
        dump.write(b"\x7fELF\2\1\1".ljust(16, b"\0"))
        dump.write(struct.pack("<HHIQQQIHHHHHH", 4, 62, 1, 0, 64, 0, 0, 64, 56, 2, 0, 0, 0))
        for offset, address, size in segments:
            dump.write(struct.pack("<IIQQQQQQ", 1, 0, offset, 0, address, size, size, 0))
        dump.seek(0x480 + 4 * GIB + 4096)
        dump.write(area)
        dump.truncate(0x480 + 5 * GIB)
    assert_pulls_the_recording(crash, tmp_path, tmp_path / "dump")


@pytest.mark.slow
def test_a_hung_guest_with_buffers_above_4_gib_is_pulled_from_its_dump(tmp_path):
    # The ring is as large as all memory below 4 GiB, so it must lie above.
    memory = f"memory-backend-file,id=ram,size=128M,share=on,mem-path={tmp_path / 'ram'}"
    options = "-machine pc,max-ram-below-4g=16M,memory-backend=ram -m 128"
    options += f" -object {memory} -monitor unix:"
    with (
        monitor_socket() as monitor,
        boot(f"{options}{monitor},server,nowait", f"shell ring={16 << 20}") as console,
    ):
        console.read_until(b"$ ")
        link = ["--target", f"mem:{tmp_path / 'ram'}"]
        recorder = start("record", *link, "--overwrite", "-a", "-g", "-o", tmp_path / "recorded")
        wait_for((tmp_path / "recorded").exists)
        console.type("split 300; testbench hang\r")
        assert "hangs" in recorder.communicate()[1] and recorder.returncode == 3
        ask_monitor(monitor, f"dump-guest-memory {tmp_path / 'core'}")
    assert (tmp_path / "ram").read_bytes().index(SIGNATURE + b"\1\0") >= 16 << 20
    bareperf("pull", tmp_path / "core", "-o", tmp_path / "pulled")
    assert share(folded(tmp_path / "pulled", "--comms", "testbench"), ";run_loop$") > 90
    program = ["--comms", "split", "--mode", "user"]
    assert folded(tmp_path / "pulled", *program) == folded(tmp_path / "recorded", *program) != {}


def test_qemus_dump_its_memory_and_the_console_agree_for_a_kernel_with_no_agent(tmp_path):
    kernel = BUILD / "example" / "console.elf"
    qemu = ["qemu-system-i386", "-m", 32, "-display", "none", "-no-shutdown", "-kernel", kernel]
    devices = ["-monitor", "stdio", "-serial", "file:log"]
    monitor = tmp_path / "monitor"
    with monitor.open("w") as text:
        files = {"stdin": subprocess.PIPE, "stdout": text, "stderr": text}
        machine = start("vm", "--", *qemu, *devices, cwd=tmp_path, bufsize=1, **files)
    try:
        wait_for(lambda: machine.stdin.write("info status\n") and "shutdown" in monitor.read_text())
        link = re.search(r"mem:\S+", monitor.read_text())[0]
        assert "no agent" in bareperf("stat", "--target", link, "-e", "cs", status=2).stderr
        bareperf("record", "--target", link, "--image", kernel, "-o", tmp_path / "live.data")
        machine.communicate("dump-guest-memory core\nquit\n")
    finally:
        machine.kill()
    for source in "core", "log":
        bareperf("pull", source, "--image", kernel, cwd=tmp_path)
        assert folded(tmp_path / "bareperf.data") == folded(tmp_path / "live.data")
    assert share(folded(tmp_path / "live.data"), "heavy") == pytest.approx(75, abs=1.5)


def console_text(area):
    """The area as docs/buffer-format.md says a kernel prints it."""
    rings, _, size, count = struct.unpack_from("<IIII", area, GEOMETRY_AT)
    (head,) = struct.unpack_from("<I", area, rings)
    objects = [("C", area[:CONTROL_SIZE])]
    for sequence in range(head - count + 1, head + 1):
        at = rings + RING_HEADER + sequence % count * size
        objects.append(
            ("B", area[at : at + BLOCK_HEADER + struct.unpack_from("<H", area, at + 6)[0]])
        )
    for kind, data in objects:
        parts = [(kind if at == 0 else "+", data[at : at + 48]) for at in range(0, len(data), 48)]
        for letter, part in parts + [("=", struct.pack("<I", zlib.crc32(data)))]:
            yield f"@bareperf {letter} {base64.b64encode(part).decode()}"


def test_a_console_log_is_read_as_people_save_them(crash, area, tmp_path):
    lines = (f"[ 12.{n}] {line} \r\nother text" for n, line in enumerate(console_text(area)))
    (tmp_path / "log").write_text("\ufeff" + "\r\n".join(lines), encoding="utf-8")
    assert_pulls_the_recording(crash, tmp_path, "--target", f"log:{tmp_path / 'log'}")
    assert_pulls_the_recording(crash, tmp_path, tmp_path / "log")


def test_a_damaged_line_costs_one_block_and_is_reported(crash, area, tmp_path):
    lines = list(console_text(area))
    del lines[-2]
    (tmp_path / "log").write_text("\n".join(lines))
    assert "1 damaged" in bareperf("pull", tmp_path / "log", "-o", tmp_path / "data").stderr
    assert info(tmp_path / "data")["samples"] > info(crash / "recorded")["samples"] / 2


def test_a_file_that_will_not_do_says_why(area, tmp_path):
    newer = area[:VERSION_AT] + b"\x09" + area[VERSION_AT + 1 :]
    for link, content, message in [
        ("mem:", bytes(8192), "holds no buffers"),
        ("mem:", b"", "is empty"),
        ("mem:", area[:-1], "cut short"),
        ("mem:", newer, "format version 9"),
        ("", b"makedumpfile".ljust(5000, b"\0"), "compressed dump"),
        ("log:", b"booting\n", "holds no buffers"),
        ("", b"", "holds no buffers"),
    ]:
        (tmp_path / "file").write_bytes(content)
        assert message in bareperf("pull", f"{link}file", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "bareperf.data").exists()
