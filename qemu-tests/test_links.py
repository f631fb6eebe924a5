"""The stream links, between the command and the reference kernel in QEMU."""

import fcntl
import json
import os
import re
import signal
import socket
import struct
import subprocess
import threading
import time
import zlib
from contextlib import contextmanager

import pytest
from harness import BAREPERF, LIBDIR, ROOT, bareperf, compile_program, folded, info
from wiring import Board, Cable, board_behind, wait_until

# With no PMU, a timer takes the samples.
TIMER = ("-e", "cpu-clock")


@contextmanager
def recording_in_background(link, output, *command):
    """Yields once the recording holds samples."""
    arguments = ["record", "--target", link, *TIMER, "-F", "500", "-o", output, "--", *command]
    with subprocess.Popen(
        [BAREPERF, *arguments], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as record:
        try:
            wait_until(lambda: record.poll() is not None or samples_so_far(output) > 100)
            yield record
        finally:
            record.kill()


def samples_so_far(recording):
    text = bareperf("info", "--json", recording, status=None).stdout
    return json.loads(text)["samples"] if text else 0


def share_of(recording, function):
    paths = folded(recording)
    return sum(n for path, n in paths.items() if path.endswith(function)) / sum(paths.values())


def test_samples_pulled_through_noise_are_those_in_the_targets_memory(tmp_path):
    pulled, written = tmp_path / "pulled", tmp_path / "written"
    with Board(pmu=True) as board, Cable(board.uart, damage_one_in=1000) as cable:
        link = f"serial:{cable.device}"
        options = ("-e", "instructions:u", "-c", 20_000, "-g")
        bareperf("record", "--target", link, *options, "-o", pulled, "--", "split", 50)
        bareperf("pull", "--target", f"mem:{board.memory}", "-o", written)
    assert cable.damaged >= 10
    assert info(pulled)["samples"] == 50e6 / 20_000
    assert bareperf("script", pulled).stdout == bareperf("script", written).stdout


def test_a_program_is_sent_reads_its_input_and_prints_any_bytes(tmp_path):
    source = """
        #include <stdio.h>
        int main(void) {
            int status = getchar();
            for (int i = 0; i < 256 * 40; i++)
                putchar(i);
            return status;
        }"""
    program = compile_program(tmp_path, "bytes", source)
    with Board(qemu=["-smp", "2"]) as board:
        done = subprocess.run(
            [BAREPERF, "stat", "--target", f"unix:{board.uart}", "--", program],
            input=b"\x07",
            capture_output=True,
            timeout=120,
        )
    assert done.returncode == 7, done.stderr
    assert done.stdout == bytes(range(256)) * 40


@pytest.mark.parametrize("kind", ["serial", "unix", "tcp"])
def test_every_command_works_over(kind, tmp_path):
    recorded, pulled = tmp_path / "recorded", tmp_path / "pulled"
    with board_behind(kind) as link:
        target = ("--target", link)
        assert json.loads(bareperf("probe", "--json", *target).stdout)["passed"]
        counts = bareperf("stat", *target, "-x,", "-e", "instructions:u", "--", "split", 20).stderr
        top = bareperf("top", *target, "--stdio", "-c", 100_000, "--", "steady", 20).stdout
        events = ("-e", "instructions:u", "-c", 100_000)
        bareperf("record", *target, *events, "-o", recorded, "--", "steady", 20)
        bareperf("pull", *target, "-o", pulled)
    assert int(re.search(r"^(\d+),,instr", counts, re.M)[1]) == pytest.approx(20e6, rel=0.001)
    assert "steady_loop" in top
    assert info(recorded)["samples"] == info(pulled)["samples"] == 200
    assert share_of(recorded, "steady_loop") > 0.99


def test_the_default_rate_fits_a_slow_line_and_says_so(tmp_path):
    output = tmp_path / "data"
    with Board(qemu=["-smp", "2"]) as board, Cable(board.uart, baud=115200) as cable:
        options = (*TIMER, "-a", "--duration", 0.5, "-o", output)
        done = bareperf("record", "--target", f"serial:{cable.device}", *options)
    frequency = int(re.search(r"-F is (\d+)", done.stderr)[1])
    assert 200 < frequency < 11520 / 7 / 2
    assert info(output)["lost"] == 0


def test_samples_that_do_not_fit_are_counted_as_lost(tmp_path):
    output = tmp_path / "data"
    with Board(pmu=True) as board, Cable(board.uart, baud=115200) as cable:
        options = ("-e", "instructions:u", "-c", 2000, "-m", "4K", "-o", output)
        done = bareperf(
            "record", "--target", f"serial:{cable.device}", *options, "--", "steady", 20
        )
    totals = info(output)
    assert totals["lost"] > 0 and "lost" in done.stderr
    assert totals["samples"] + totals["lost"] == pytest.approx(20e6 / 2000, abs=10)


def test_ctrl_c_cuts_a_long_fetch_short_and_keeps_what_came(tmp_path):
    output = tmp_path / "data"
    with Board(pmu=True) as board, Cable(board.uart, baud=115200) as cable:
        command = [BAREPERF, "record", "--target", f"serial:{cable.device}", "-o", output]
        command += ["-e", "instructions:u", "-c", "2000", "--", "steady", "100"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as record:
            assert "fetching" in record.stderr.readline()
            wait_until(lambda: samples_so_far(output) > 0)
            record.send_signal(signal.SIGINT)
            assert "still in the target" in record.stderr.read()
    assert 0 < info(output)["samples"] < 100e6 / 2000
    assert "interrupted" in bareperf("info", output).stderr


def test_the_shell_can_be_typed_on_before_and_after_a_host():
    def shell_answers(uart):
        with socket.socket(socket.AF_UNIX) as terminal:
            terminal.connect(str(uart))
            terminal.sendall(b"ls\n")
            time.sleep(0.3)
            terminal.shutdown(socket.SHUT_WR)
            return b"testbench" in terminal.makefile("rb").read()

    with Board("shell link=com1") as board:
        wait_until(lambda: shell_answers(board.uart))
        bareperf("stat", "--target", f"unix:{board.uart}", "-a", "--duration", 0.1)
        wait_until(lambda: shell_answers(board.uart))


def test_a_program_is_refused_unless_the_kernel_allows_it():
    with Board("link=com1") as board:
        done = bareperf("stat", "--target", f"unix:{board.uart}", "--", "split", status=2)
    assert "not booted to allow" in done.stderr


def test_after_a_panic_the_message_and_the_samples_arrive(tmp_path):
    recorded, pulled = tmp_path / "recorded", tmp_path / "pulled"
    with Board(pmu=True) as board:
        target = ("--target", f"unix:{board.uart}")
        options = ("-e", "instructions:u", "-c", 100_000, "-o", recorded)
        done = bareperf("record", *target, *options, "--", "testbench", "panic", status=3)
        bareperf("pull", *target, "-o", pulled)
    assert "kernel panic:" in done.stdout and "panicked" in done.stderr
    assert info(recorded)["samples"] == info(pulled)["samples"] == 100


@pytest.mark.parametrize(
    "order, message",
    # A slow host may not have the kernel up again before bareperf gives up on it.
    [("system_reset", "reboot"), ("stop", "has not answered"), ("quit", "was closed")],
)
def test_a_target_that_goes_in_mid_run_leaves_what_was_pulled(order, message, tmp_path):
    output = tmp_path / "data"
    with Board() as board:
        with recording_in_background(f"unix:{board.uart}", output, "steady") as record:
            board.order(order)
            errors = record.communicate(timeout=30)[1]
    assert record.returncode == 3 and message in errors
    assert info(output)["samples"] > 100


def test_a_host_that_was_killed_does_not_hinder_the_next(tmp_path):
    with Board() as board:
        link = f"unix:{board.uart}"
        with recording_in_background(link, tmp_path / "first", "steady") as record:
            assert record.poll() is None
        assert "task-clock" in bareperf("stat", "--target", link, "--", "split", 1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("firmware", ["-machine pc", "-machine q35 -bios /usr/share/ovmf/OVMF.fd"])
def test_the_iso_answers_probe_over_its_uart(firmware, tmp_path):
    image = tmp_path / "bareperf.iso"
    options = re.search(r"^ISO_OPTIONS := (.*)", (ROOT / "boards/pc/build.mk").read_text(), re.M)[1]
    files = [LIBDIR / "kernel.boot", LIBDIR / "workloads/sh"]
    subprocess.run([ROOT / "boards/pc/make-iso", image, options, *files], check=True)
    # With longer instructions, the firmware's waits take fewer of them.
    qemu = [*firmware.split(), "-icount", "shift=4", "-vga", "std", "-cdrom", image]
    with Board(None, pmu=True, qemu=qemu) as board:
        with Cable(board.uart, baud=115200) as cable:
            report = bareperf("probe", "--json", "--target", f"serial:{cable.device}").stdout
    assert json.loads(report)["passed"] and json.loads(report)["ibs_op"]


def refusal(link):
    errors = bareperf("stat", "--target", link, "-a", status=2, timeout=30).stderr
    assert errors.count("\n") == 1
    return errors


def test_a_wrong_baud_rate_is_told_the_right_one():
    with Board() as board, Cable(board.uart, baud=115200) as cable:
        assert f"use serial:{cable.device},115200" in refusal(f"serial:{cable.device},9600")


def test_what_arrived_at_another_baud_rate_is_not_shown():
    with Board() as board, Cable(board.uart, baud=115200) as cable:
        os.write(cable.to_host.sink, b"\x1b\x80garbage")
        options = ("-x,", "-e", "cs", "-a", "--duration", 0.01)
        errors = bareperf("stat", "--target", f"serial:{cable.device}", *options).stderr
    assert ",cs," in errors and "garbage" not in errors


def frame(body):
    data = body + struct.pack("<I", zlib.crc32(body))
    escaped = re.sub(b"[\xf5-\xf7]", lambda mark: bytes([0xF7, mark[0][0] ^ 0x20]), data)
    return b"\xf5" + escaped + b"\xf6"


@pytest.mark.parametrize(
    "answer, message",
    [
        (lambda _: b"", "the line is silent"),
        (lambda _: b"login: ", "only console text"),
        (lambda _: b"\x00\x80\xf8\x1b", "only garbage"),
        (lambda request: request, "echoes"),
        (lambda _: frame(b"\x82"), "speaks version 2"),
    ],
    ids=["silence", "text", "garbage", "echo", "version"],
)
def test_what_is_no_target_gets_its_own_message(answer, message):
    def serve(server):
        with server.accept()[0] as client:
            try:
                while request := client.recv(4096):
                    client.sendall(answer(request))
            except ConnectionError:
                pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=[server], daemon=True).start()
        assert message in refusal(f"tcp:127.0.0.1:{server.getsockname()[1]}")


def test_a_port_that_another_program_has_locked_is_busy():
    master, slave = os.openpty()
    fcntl.flock(slave, fcntl.LOCK_EX)
    assert "is busy" in refusal(f"serial:{os.ttyname(slave)}")
    os.close(master)
    os.close(slave)


@pytest.mark.parametrize(
    "link, message",
    [
        ("serial:", "needs a device"),
        ("serial:{}/absent", "no such device"),
        ("serial:{}/file", "no serial port"),
        ("serial:{}/file,11520", "no baud rate"),
        ("unix:{}/absent", "start the target first"),
        ("unix:" + "x" * 200, "at most 107 bytes"),
        ("tcp:4444", "HOST:PORT"),
        ("tcp:127.0.0.1:65536", "HOST:PORT"),
        ("usb:1d6b", "VID:PID"),
        ("usb:ffff:fffe", "not plugged in"),
    ],
)
def test_a_bad_address_is_explained(link, message, tmp_path):
    (tmp_path / "file").touch()
    assert message in refusal(link.format(os.path.relpath(tmp_path)))
