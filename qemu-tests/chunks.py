"""The chunks of a recording, as docs/recording-format.md has them."""

import ctypes
import struct
import zlib

PREAMBLE = b"BAREPERF\1\0\0\0"
DESCRIPTION, IMAGE, SYMBOLS, BLOCK, END = range(1, 6)
MARK, COMPRESSED = 0xB9, 0x80

zstd = ctypes.CDLL("libzstd.so.1")
room = ctypes.create_string_buffer(1 << 17)


def through_zstd(function, data, *level):
    size = function(room, ctypes.c_size_t(len(room)), data, ctypes.c_size_t(len(data)), *level)
    return ctypes.string_at(room, size)


def pack(kind, content):
    stored = through_zstd(zstd.ZSTD_compress, content, 3)
    head = struct.pack("<BBH", MARK, kind | COMPRESSED, len(stored))
    return head + struct.pack("<I", zlib.crc32(head + stored)) + stored


def unpack(recording):
    """Gives the type and content of each chunk of a whole recording."""
    at = len(PREAMBLE)
    while at < len(recording):
        _, kind, length, _ = struct.unpack_from("<BBHI", recording, at)
        content = recording[at + 8 : at + 8 + length]
        at += 8 + length
        if kind & COMPRESSED:
            content = through_zstd(zstd.ZSTD_decompress, content)
        yield kind & ~COMPRESSED, content
