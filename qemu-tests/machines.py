"""The reference kernel in a QEMU that bareperf did not start."""

import os
import select
import socket
import subprocess
import tempfile
from contextlib import contextmanager

from harness import LIBDIR
from measuring import PATIENCE

WORKLOADS = LIBDIR / "workloads"


class Console:
    def __init__(self, qemu):
        self.qemu = qemu

    def read_until(self, ending):
        text = b""
        while not text.endswith(ending):
            assert select.select([self.qemu.stdout], [], [], PATIENCE)[0], text
            piece = self.qemu.stdout.read(1)
            assert piece, text
            text += piece
        return text.decode(errors="replace").replace("\r", "")

    def type(self, keys):
        self.qemu.stdin.write(keys.encode())

    def run(self, line):
        """The output, less the echo and the next prompt."""
        self.type(line + "\r")
        return self.read_until(b"\n$ ").split("\n", 1)[1][:-2]

    def power_off(self):
        self.type("exit\r")
        assert self.qemu.wait(PATIENCE) == 0


@contextmanager
def machine(options, *more):
    command = "qemu-system-x86_64 -nodefaults -display none -serial stdio".split()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*command, *options.split(), *more], cwd=LIBDIR, **pipes) as qemu:
        try:
            yield Console(qemu)
        finally:
            qemu.kill()


@contextmanager
def monitor_socket():
    """A socket's path must be short, and pytest's own folders may not be."""
    with tempfile.TemporaryDirectory() as folder:
        yield f"{folder}/monitor"


def ask_monitor(path, command):
    """Returns once the command is done."""
    with socket.socket(socket.AF_UNIX) as monitor:
        monitor.connect(str(path))
        monitor.sendall(command.encode() + b"\n")
        text = b""
        while text.count(b"(qemu) ") < 2:
            piece = monitor.recv(4096)
            assert piece, text
            text += piece


def boot(options, command_line="shell", *programs):
    names = [f"workloads/{path.name}" for path in sorted(WORKLOADS.iterdir())]
    names += [os.path.relpath(program, LIBDIR) for program in programs]
    kernel = ["-kernel", "kernel.boot", "-append", command_line, "-initrd", ",".join(names)]
    return machine(options, *kernel)
