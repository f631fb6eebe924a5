"""Makes perf.data files with known contents, and runs Linux's perf."""

import os
import struct
import subprocess
from pathlib import Path
from typing import Dict, List, Optional, Sequence, Tuple

MMAP, LOST, COMM, EXIT, FORK, SAMPLE, FINISHED_ROUND = 1, 2, 3, 4, 7, 9, 68
KERNEL, USER, EXEC = 1, 2, 1 << 13
USER_CONTEXT = 2**64 - 512
CYCLES, INSTRUCTIONS, IBS_FETCH, IBS_OP = (0, 0), (0, 1), (10, 0), (11, 0)
ZEN4_CAPABILITIES = 0xBFF
# IDENTIFIER, RAW, PERIOD, CPU, CALLCHAIN, TIME, TID and IP
SAMPLE_TYPE = 1 << 16 | 1 << 10 | 1 << 8 | 1 << 7 | 1 << 5 | 7
SAMPLE_ID_ALL = 1 << 18


def perf(*args: object, home: Path) -> "subprocess.CompletedProcess[str]":
    """`home` keeps the user's settings and build-id cache out of it."""
    return subprocess.run(
        ["perf", *map(str, args)],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=300,
        stdin=subprocess.DEVNULL,
        env={**os.environ, "HOME": str(home), "DEBUGINFOD_URLS": ""},
    )


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def padded(text: object) -> bytes:
    raw = os.fsencode(str(text))
    return raw + bytes(8 - len(raw) % 8)


def string(text: str) -> bytes:
    return struct.pack("<I", len(padded(text))) + padded(text)


def record(kind: int, misc: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Program:
    """A program with no library, built by the host's gcc."""

    def __init__(self, path: Path, source: str, *flags: str, suffix: str = ".c") -> None:
        self.path = path
        self.source = path.with_suffix(suffix)
        self.source.write_text(source)
        options = ["-nostdlib", "-static", "-Wl,--build-id", "-Wl,-e,0", *flags]
        subprocess.run(["gcc", *options, self.source, "-o", path], check=True)
        lines = subprocess.check_output(["nm", path], text=True).splitlines()
        rows = (line.split(" ", 2) for line in lines)
        self.symbols = {name: int(address, 16) for address, _, name in rows}
        notes = subprocess.check_output(["readelf", "-n", path], text=True)
        self.build_id = bytes.fromhex(notes.split("Build ID:")[1].split()[0])

    @staticmethod
    def of_names(path: Path, names: Sequence[str], *flags: str) -> "Program":
        """A function of 16 bytes for each name."""
        shape = '.type "{0}", @function\n"{0}": .fill 16, 1, 0x90\n.size "{0}", 16\n'
        return Program(path, "".join(map(shape.format, names)), *flags, suffix=".s")

    def chain(self, path: str) -> List[int]:
        """Addresses for "outer;...;leaf", innermost first."""
        return [self.symbols[name] + 4 for name in reversed(path.split(";"))]


class PerfData:
    """Records go out in the order that they are added. Time moves on by itself unless given."""

    def __init__(self, *events: Tuple[int, int], attr_size: int = 128, period: int = 1000) -> None:
        self.events = events or (CYCLES,)
        self.attr_size = attr_size
        self.period = period
        self.records: List[bytes] = []
        self.build_ids = b""
        self.time = 0

    def moment(self, time: Optional[int]) -> int:
        self.time = self.time + 1000 if time is None else time
        return self.time

    def add(self, kind: int, body: bytes, misc: int = USER, time: Optional[int] = None) -> None:
        self.records.append(record(kind, misc, body + words(0, self.moment(time), 0, 1)))

    def comm(self, pid: int, name: str, time: Optional[int] = None) -> None:
        self.add(COMM, struct.pack("<II", pid, pid) + padded(name), EXEC, time)

    def map(self, pid: int, path: object, start: int, size: int, offset: int = 0) -> None:
        body = struct.pack("<ii", pid, pid) + words(start, size, offset) + padded(path)
        self.add(MMAP, body, KERNEL if pid == -1 else USER)

    def identify(self, path: object, build_id: bytes, mode: int = USER) -> None:
        self.build_ids += record(0, mode, struct.pack("<i24s", -1, build_id) + padded(path))

    def start(self, pid: int, program: Program) -> None:
        self.comm(pid, program.path.name)
        self.map(pid, program.path, 0x1000, 1 << 30)
        self.identify(program.path, program.build_id)

    def sample(
        self,
        chain: Sequence[int],
        pid: int = 1,
        cpu: int = 0,
        event: int = 0,
        period: int = 0,
        time: Optional[int] = None,
        registers: Sequence[int] = (),
        mode: int = USER,
    ) -> None:
        entries = [USER_CONTEXT, *chain] if mode == USER else []
        body = words(
            event + 1, chain[0], pid << 32 | pid, self.moment(time), cpu, period or self.period
        )
        body += words(len(entries), *entries)
        body += struct.pack("<II", 4 + 8 * len(registers), ZEN4_CAPABILITIES) + words(*registers)
        self.records.append(record(SAMPLE, mode, body))

    def end_round(self) -> None:
        self.records.append(record(FINISHED_ROUND, 0, b""))

    def attr(self, event: Tuple[int, int]) -> bytes:
        head = struct.pack("<II", event[0], self.attr_size)
        body = words(event[1], self.period, SAMPLE_TYPE, 0, SAMPLE_ID_ALL)
        return (head + body).ljust(self.attr_size, b"\0")

    def features(self) -> Dict[int, bytes]:
        units = struct.pack("<II", 2, IBS_FETCH[0]) + string("ibs_fetch")
        units += struct.pack("<I", IBS_OP[0]) + string("ibs_op")
        capabilities = struct.pack("<II", 1, 1)
        capabilities += string("zen4_ibs_extensions") + string("1") + string("ibs_op")
        return {2: self.build_ids, 9: string("AuthenticAMD,25,17,0"), 16: units, 31: capabilities}

    def file_form(self) -> bytes:
        ids = words(*range(1, len(self.events) + 1))
        attrs = b"".join(self.attr(e) + words(104 + 8 * i, 8) for i, e in enumerate(self.events))
        data = b"".join(self.records)
        start = 104 + len(ids) + len(attrs)
        features = self.features()
        offset = start + len(data) + 16 * len(features)
        table = b""
        for body in features.values():
            table += words(offset, len(body))
            offset += len(body)
        header = words(104, self.attr_size + 16, 104 + len(ids), len(attrs), start, len(data))
        header += words(0, 0, sum(1 << feature for feature in features), 0, 0, 0)
        return b"PERFILE2" + header + ids + attrs + data + table + b"".join(features.values())

    def pipe_form(self) -> bytes:
        head = [record(64, 0, self.attr(e) + words(i + 1)) for i, e in enumerate(self.events)]
        head += [record(80, 0, words(number) + body) for number, body in self.features().items()]
        return b"PERFILE2" + words(16) + b"".join(head + self.records)

    def write(self, path: Path) -> Path:
        path.write_bytes(self.file_form())
        return path
