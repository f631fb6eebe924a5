"""Recordings and their blocks, as docs/recording-format.md and buffer-format.md have them."""

import ctypes
import json
import struct
import zlib
from pathlib import Path
from typing import Any, Dict, Iterable, Iterator, Tuple, Union

PREAMBLE = b"BAREPERF\1\0\0\0"
DESCRIPTION, IMAGE, SYMBOLS, BLOCK, END, CODE = range(1, 7)
MARK, COMPRESSED = 0xB9, 0x80
# The bits of an escape's mask.
MODE, KERNEL, CHAIN, TASK, IBS_FETCH, IBS_OP, PERIOD = (1 << bit for bit in range(7))
ALONE, FORK, EXIT, COMM, MMAP = (1 << bit for bit in range(10, 15))

zstd = ctypes.CDLL("libzstd.so.1")
room = ctypes.create_string_buffer(1 << 17)


def through_zstd(function: Any, data: bytes, *level: int) -> bytes:
    size = function(room, ctypes.c_size_t(len(room)), data, ctypes.c_size_t(len(data)), *level)
    return ctypes.string_at(room, size)


def pack(kind: int, content: bytes) -> bytes:
    stored = through_zstd(zstd.ZSTD_compress, content, 3)
    head = struct.pack("<BBH", MARK, kind | COMPRESSED, len(stored))
    return head + struct.pack("<I", zlib.crc32(head + stored)) + stored


def unpack(recording: bytes) -> Iterator[Tuple[int, bytes]]:
    """Gives the type and content of each chunk of a whole recording."""
    at = len(PREAMBLE)
    while at < len(recording):
        _, kind, length, _ = struct.unpack_from("<BBHI", recording, at)
        content = recording[at + 8 : at + 8 + length]
        at += 8 + length
        if kind & COMPRESSED:
            content = through_zstd(zstd.ZSTD_decompress, content)
        yield kind & ~COMPRESSED, content


def number(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + number(value >> 7)


def fields(*values: Union[int, bytes]) -> bytes:
    """A varint for each number, and a string for each run of bytes."""
    return b"".join(number(v) if isinstance(v, int) else number(len(v)) + v for v in values)


def escape(mask: int, *values: Union[int, bytes]) -> bytes:
    return b"\xff" + fields(mask, fields(*values))


def write(
    path: Path,
    blocks: Iterable[bytes],
    description: Dict[str, Any],
    names: Iterable[bytes] = (),
    ticks: int = 1,
) -> Path:
    """Each block is given as its records, and lasts `ticks`. The CPUs take them in turn."""
    machine: Dict[str, Any] = {"cpus": 1, "clock_hz": 10**9, "kernel_base": hex(1 << 63)}
    machine.update(description.get("machine", {}))
    text = json.dumps({"events": [{"period": 1}], **description, "machine": machine})
    with open(path, "wb") as file:
        file.writelines([PREAMBLE, pack(DESCRIPTION, text.encode()), *names])
        for index, records in enumerate(blocks):
            sequence, cpu = divmod(index, machine["cpus"])
            times = sequence * ticks, (sequence + 1) * ticks
            header = struct.pack("<IHHQQ16x", sequence, cpu, len(records), *times)
            file.write(pack(BLOCK, header + records))
        file.write(pack(END, b"{}"))
    return path
