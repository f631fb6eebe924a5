"""Makes large recordings cheaply: samples of a random call graph over a real file's functions."""

import itertools
import random
import re
import subprocess
from pathlib import Path
from typing import Dict, Iterable, Iterator, List, NamedTuple, Sequence, Tuple, Union

import chunks
from chunks import ALONE, CHAIN, COMM, IBS_OP, KERNEL, MMAP, MODE, PERIOD, TASK, escape, fields

BLOCK_ROOM = 4096 - 40
TICKS_BETWEEN_SAMPLES = 5000
CPUS = 16
KERNEL_PID = 2**32 - 1
WINDOW_BITS = 24  # a chain's entries hold this much of an address
CALLS_IN_FUNCTION, ROOTS = 3, 50
CYCLES, IBS_OP_TYPE, ZEN4_SIGNATURE, ZEN4_CAPABILITIES = 0, 9, 0xA10F11, 0xBFF
HAS_CHAINS = 4
LOAD, STORE, CACHE_MISS, LINEAR_VALID, TAKEN, BRANCH = (1 << bit for bit in (0, 1, 7, 17, 35, 37))


class Shape(NamedTuple):
    samples: int
    distinct: int  # so many are drawn, and then repeated
    depths: range = range(0)  # of chains; empty for none
    stray: float = 0.3  # the chance that a function does not make its usual call
    tasks: int = 16
    ibs: bool = False


class Function(NamedTuple):
    start: int
    size: int
    name: bytes


class Image:
    """An ELF file, with those of its functions that lie in one window."""

    def __init__(self, path: Path) -> None:
        self.path = bytes(path)
        headers = subprocess.check_output(["readelf", "-lnW", path], text=True)
        self.build_id = bytes.fromhex(re.findall(r"Build ID: (\w+)", headers)[0])
        loads = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) (\w+)", headers)
        self.segments = [[int(row[i], 16) for i in (1, 3, 0, 2)] for row in loads]
        self.base = self.segments[0][0]
        self.is_kernel = self.base >= 1 << 63
        listing = subprocess.check_output(["nm", "-S", path])
        self.symbol_count = listing.count(b"\n")
        rows = re.findall(rb"^(\w+) (\w+) [tT] (\S+)$", listing, re.M)
        found = (Function(int(start, 16), int(size, 16), name) for start, size, name in rows)
        near = (
            f for f in found if f.size > 8 and not (f.start + f.size - self.base) >> WINDOW_BITS
        )
        self.functions = list({function.start: function for function in near}.values())

    def names(self) -> Iterator[bytes]:
        """The chunks that `record` would have written."""
        known = [self.path, self.build_id] * 2
        layout = [int(self.is_kernel), 0, 0, len(self.segments), *sum(self.segments, [])]
        yield chunks.pack(chunks.IMAGE, fields(0, *known, *layout))
        symbols = [fields(0, f.start - self.base, f.size, f.name, 0) for f in self.functions]
        for at in range(0, len(symbols), 500):
            yield chunks.pack(chunks.SYMBOLS, b"".join(symbols[at : at + 500]))

    def bias(self, pid: int) -> int:
        """Each process has a program at an address of its own."""
        return 0 if self.is_kernel else (1 << 46) + (pid << WINDOW_BITS)

    def map(self, pid: int) -> bytes:
        place = [self.base + self.bias(pid), 1 << WINDOW_BITS, self.segments[0][2]]
        return escape(TASK | ALONE | MMAP, pid, pid, 0, *place, self.build_id, self.path)


class Sampler:
    def __init__(self, image: Image, shape: Shape, seed: int) -> None:
        self.image = image
        self.shape = shape
        self.chance = random.Random(0)  # the graph is the same for every seed
        self.calls = [
            [self.call_from(function) for _ in range(CALLS_IN_FUNCTION)]
            for function in image.functions
        ]
        self.chance.seed(seed)

    def somewhere_in(self, function: Function) -> int:
        return function.start + self.chance.randrange(1, function.size)

    def call_from(self, caller: Function) -> Tuple[bytes, int]:
        """The entry of a return address, and the index of the function that is called."""
        entry = (self.somewhere_in(caller) % (1 << WINDOW_BITS)).to_bytes(3, "little")
        return entry, self.chance.randrange(len(self.image.functions))

    def walk(self) -> Tuple[int, bytes]:
        """An address, and the chain that led to it."""
        draw, stray = self.chance.random, self.shape.stray
        at = self.chance.randrange(ROOTS)
        entries = []
        for _ in range(self.chance.choice(self.shape.depths or range(8, 9))):
            entry, at = self.calls[at][int(draw() * CALLS_IN_FUNCTION) if draw() < stray else 0]
            entries.append(entry)
        entries.append(bytes([self.image.is_kernel]))
        return self.somewhere_in(self.image.functions[at]), b"".join(reversed(entries))

    def op_registers(self, pc: int) -> List[int]:
        """A load or a store, anywhere in a gigabyte, or else a branch."""
        chance = self.chance
        if chance.random() < 0.3:
            return [0, pc, BRANCH | TAKEN, 0, 0, 0, 0, chance.choice(self.image.functions).start]
        access = chance.choice([LOAD, STORE, LOAD | CACHE_MISS | chance.randrange(500) << 32])
        return [0, pc, 0, 0, access | LINEAR_VALID, self.image.base + chance.getrandbits(30)]

    def sample(self, pid: int, last_pc: int, mask: int) -> Tuple[bytes, int]:
        """Its records and its address. `mask` has what must be restated."""
        pc, chain = self.walk()
        pc += self.image.bias(pid)
        registers = self.op_registers(pc) if self.shape.ibs else []
        mask |= (CHAIN if self.shape.depths else 0) | (IBS_OP if registers else 0)
        parts: Dict[int, Sequence[Union[int, bytes]]] = {
            CHAIN: [chain],
            TASK: [pid, pid],
            IBS_OP: [len(registers), *registers],
        }
        parts[PERIOD] = [100_000]
        values = [value for bit, part in parts.items() if mask & bit for value in part]
        step = (pc - last_pc + 2**63) % 2**64 - 2**63
        plain = fields(0, step << 1 ^ step >> 63, TICKS_BETWEEN_SAMPLES)
        return (escape(mask, *values) if mask else b"") + plain, pc

    def block(self) -> Tuple[bytes, int]:
        """A block's records, and how many samples they are. A task runs for about five."""
        mask = MODE | TASK | PERIOD | (KERNEL if self.image.is_kernel else 0)
        records, count, pc = b"", 0, 0
        while True:
            if mask:
                pid = 1 + self.chance.randrange(self.shape.tasks)
            more, pc = self.sample(pid, pc, mask)
            if len(records) + len(more) > BLOCK_ROOM:
                return records, count
            records, count = records + more, count + 1
            mask = TASK if self.chance.random() < 0.2 else 0


def until(samples: int, blocks: Iterable[Tuple[bytes, int]]) -> Iterator[Tuple[bytes, int]]:
    for block in blocks:
        yield block
        samples -= block[1]
        if samples <= 0:
            return


def task_blocks(image: Image, count: int) -> List[bytes]:
    records = [image.map(KERNEL_PID)] if image.is_kernel else []
    for pid in range(1, count + 1):
        name = escape(TASK | ALONE | COMM, pid, pid, 0, 1, b"worker-%d" % pid)
        records.append(name if image.is_kernel else name + image.map(pid))
    each = BLOCK_ROOM // max(map(len, records))
    blocks = [b"".join(records[at : at + each]) for at in range(0, len(records), each)]
    return blocks + [b""] * (-len(blocks) % CPUS)


def write(path: Path, image: Image, shape: Shape, seed: int = 1) -> Path:
    sampler = Sampler(image, shape, seed)
    drawn = list(until(shape.distinct, (sampler.block() for _ in itertools.count())))
    samples = (records for records, _ in until(shape.samples, itertools.cycle(drawn)))
    kind, name = (IBS_OP_TYPE, "ibs_op//") if shape.ibs else (CYCLES, "cycles")
    cpu = {"signature": hex(ZEN4_SIGNATURE), "ibs_capabilities": hex(ZEN4_CAPABILITIES)}
    description = {
        "machine": {"cpus": CPUS, "vendor": "AuthenticAMD", **cpu},
        "settings": {"flags": hex(HAS_CHAINS if shape.depths else 0)},
        "events": [{"name": name, "type": kind, "flags": "0x3", "period": 100_000}],
    }
    blocks = itertools.chain(task_blocks(image, shape.tasks), samples)
    ticks = TICKS_BETWEEN_SAMPLES * (1 + max(count for _, count in drawn))
    return chunks.write(path, blocks, description, image.names(), ticks)
