"""A board that runs the reference kernel with a stream link, and a serial cable to it."""

import mmap
import os
import random
import select
import socket
import subprocess
import tempfile
import termios
import threading
import time
import tty
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator, List, Optional, Sequence

from harness import BAREPERF, LIBDIR

LOW_MEMORY = 16 << 20  # the kernel takes its first pages from here
WORKLOADS = ("sh", "split", "steady", "syscalls", "testbench")


def wait_until(condition: Callable[[], Any], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def connect(path: Path) -> socket.socket:
    client = socket.socket(socket.AF_UNIX)
    wait_until(lambda: client.connect_ex(str(path)) == 0)
    return client


class Board:
    """
    QEMU, with COM1 on the socket `uart` and its RAM in the file `memory`. With no `options`
    for the kernel, `qemu` must name something to boot.
    """

    def __init__(
        self,
        options: Optional[str] = "load link=com1",
        pmu: bool = False,
        qemu: Sequence[str] = (),
        memory: str = "128M",
    ) -> None:
        # Not under the test's own folder, as the path of a socket must be short.
        self._folder = tempfile.TemporaryDirectory()
        self.uart, self.memory, self._monitor = (
            Path(self._folder.name) / name for name in ("uart", "memory", "monitor")
        )
        command = [str(BAREPERF), "vm", "--realtime", "--"] if pmu else []
        command += [
            *f"qemu-system-x86_64 -nodefaults -display none -m {memory}".split(),
            *("-machine", "memory-backend=ram", "-object"),
            f"memory-backend-file,id=ram,share=on,size={memory},mem-path={self.memory}",
            *("-serial", f"unix:{self.uart},server=on,wait=off"),
            *("-monitor", f"unix:{self._monitor},server=on,wait=off"),
            *qemu,
        ]
        if options is not None:
            command += ["-kernel", str(LIBDIR / "kernel.boot"), "-append", options]
            command += ["-initrd", ",".join(WORKLOADS)]
        self._process = subprocess.Popen(
            ["timeout", "600", *command], cwd=LIBDIR / "workloads", stdin=subprocess.DEVNULL
        )

    def _is_up(self) -> bool:
        """Whether a control block says that the agent has started."""
        assert self._process.poll() is None, "QEMU has ended"
        if not self.memory.exists() or self.memory.stat().st_size == 0:
            return False
        with open(self.memory, "rb") as file, mmap.mmap(
            file.fileno(), 0, prot=mmap.PROT_READ
        ) as ram:
            pages = range(0, min(len(ram), LOW_MEMORY), 4096)
            return any(ram[at : at + 17] == b"bareperf control\1" and ram[at + 60] for at in pages)

    def order(self, command: str) -> None:
        """Gives QEMU's monitor a command."""
        with connect(self._monitor) as monitor:
            monitor.sendall(f"{command}\n".encode())
            heard = b""
            while heard.count(b"(qemu)") < 2 and (more := monitor.recv(4096)):
                heard += more

    def __enter__(self) -> "Board":
        try:
            wait_until(self._is_up, 300)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.wait()
        self._folder.cleanup()


class Direction:
    """The bytes that are on their way down one wire of a cable."""

    def __init__(self, source: int, sink: int) -> None:
        self.source, self.sink = source, sink
        self.waiting = bytearray()
        self.free_at = 0.0  # when the last byte that was delivered had left the wire
        self.carried = 0


class Cable:
    """
    A pseudo-terminal, `device`, that is joined to a socket. `baud` paces it, and garbles all that
    is sent at another rate. One byte in `damage_one_in` is dropped, flipped or repeated.
    """

    def __init__(self, uart: Path, baud: Optional[int] = None, damage_one_in: int = 0) -> None:
        self._socket = connect(uart)
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.device = os.ttyname(self._slave)
        self.to_host = Direction(self._socket.fileno(), self._master)
        self.to_target = Direction(self._master, self._socket.fileno())
        self.damaged = 0
        self._baud, self._damage_one_in = baud, damage_one_in
        self._random = random.Random(1)
        self._plugged = True
        os.set_blocking(self._master, False)
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def _damage(self, data: bytes) -> bytes:
        if self._baud and termios.tcgetattr(self._slave)[5] != getattr(termios, f"B{self._baud}"):
            return self._random.randbytes(len(data))
        result: List[int] = []
        for byte in data:
            if self._damage_one_in and self._random.randrange(self._damage_one_in) == 0:
                flipped = byte ^ 1 << self._random.randrange(8)
                result += self._random.choice([[], [flipped], [byte, byte]])
                self.damaged += 1
            else:
                result.append(byte)
        return bytes(result)

    def _deliver(self, wire: Direction) -> None:
        count = len(wire.waiting)
        if self._baud:
            count = min(count, int((time.monotonic() - wire.free_at) * self._baud / 10))
            wire.free_at += count * 10 / self._baud
        try:
            os.write(wire.sink, self._damage(bytes(wire.waiting[:count])))
        except (BlockingIOError, BrokenPipeError):
            pass  # as on a real line, bytes that nobody takes are lost
        del wire.waiting[:count]
        wire.carried += count

    def _carry(self) -> None:
        wires = {wire.source: wire for wire in (self.to_host, self.to_target)}
        while self._plugged:
            busy = any(wire.waiting for wire in wires.values())
            for source in select.select(list(wires), [], [], 0.001 if busy else 0.05)[0]:
                wire = wires[source]
                if not wire.waiting:
                    wire.free_at = time.monotonic()
                data = os.read(source, 4096)
                wire.waiting += data
                self._plugged &= bool(data)
            for wire in wires.values():
                if wire.waiting:
                    self._deliver(wire)

    def __enter__(self) -> "Cable":
        return self

    def __exit__(self, *_: object) -> None:
        self._plugged = False
        self._thread.join()
        self._socket.close()
        os.close(self._master)
        os.close(self._slave)


@contextmanager
def board_behind(kind: str) -> Iterator[str]:
    """Yields the --target of a board with the virtual PMU, over that kind of link."""
    if kind == "tcp":
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        server = f"tcp:127.0.0.1:{port},server=on,wait=off,nodelay=on"
        with Board("load link=com2", pmu=True, qemu=["-serial", server]):
            yield f"tcp:127.0.0.1:{port}"
        return
    with Board(pmu=True) as board:
        if kind == "serial":
            with Cable(board.uart, baud=115200) as cable:
                yield f"serial:{cable.device},115200"
        else:
            yield f"mem:{board.memory}" if kind == "mem" else f"unix:{board.uart}"
