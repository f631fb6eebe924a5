"""seeds.py FOLDER: makes small, valid inputs for each harness, many with bareperf itself."""

import base64
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import chunks
import guests
import perfdata
from harness import ROOT, bareperf

PAGE = BLOCK_SIZE = 4096
# In the order of blocks_fuzz.c.
EVENTS = "cycles/period=900000/,ibs_op/period=900000/,ibs_fetch/period=500000/,faults/period=9/"
RUNS = {
    "fork": ["forktree", 50000],
    "region": ["testbench", "region", 200000],
    "payload": ["testbench", "payload", 900000],
    "fault": ["testbench", "fault"],
}
EVENT_STRINGS = [
    "cpu-cycles, instructions:u,cycles:kpp,L1-dcache-load-misses,rc0:k,4:0xc2:u",
    "cpu/event=0x1c0,umask=3,inv,cmask=2,edge/u",
    "ibs_op/cnt_ctl,l3missonly=1/:u,ibs_fetch/rand_en=1,freq=10/",
    "cs/period=5,name=x/, {cycles, rc0}:u",
    "RETIRED_INSTRUCTIONS:u,skl::BR_INST_RETIRED:NEAR_CALL:k:c=2",
]
DUMPS = [
    "   0x00000000 0x00: eax=0x00000004 ebx=0x756e6547 ecx=0x6c65746e edx=0x49656e69\n"
    "   0x00000004 0x00: eax=0x1c004121 ebx=0x01c0003f ecx=0x0000003f edx=0x00000000\n",
    "CPUID 00000000: 00000001-68747541-444D4163-69746E65 [AuthenticAMD]\n"
    "CPUID 80000000: 80000006-00000000-00000000-00000000\n"
    "CPUID 80000005: FF30FF10-FF30FF20-40020140-40020140 [SL 00]\n",
    "basic_cpuid[0]=00000001 68747541 444d4163 69746e65\n",
]
SUITE = """limit = 0.5%
[sort] # a comment
command = split 'a b' "<" c#d # another
limit = instructions@compare=0%
smp = 2
[boot]
command = make run
vm = true
until = start_shell
events = instructions,branches
"""
QEMU_LINES = [
    "-enable-kvm -cpu host,+avx -machine q35,accel=kvm:tcg -accel tcg,thread=multi -smp 2 -S",
    "-icount shift=3,sleep=on,rr=record -kernel k -initrd a,,b,c -device loader,file=f,addr=1",
    "-drive file=d,if=virtio -hda h -cdrom c -device nvme,drive=x -nic user -serial tcp::1,server",
    '-device {"driver":"loader","file":"f"} -object iothread,id=i -device help --version -s',
]


def settings(flags=0, pids=()):
    """With its events, which are those of EVENTS."""
    events = [(0, 0), (9, 0), (8, 0), (1, 2)]
    head = struct.pack("<IIIHH", flags, len(events), 0, len(pids), 0) + bytes(24 + 32)
    head += struct.pack(f"<{len(pids)}I", *pids).ljust(256, b"\0")
    return head + b"".join(struct.pack("<HHIQQ", kind, 3, 0, n, 1000) for kind, n in events)


def control(phase=1):
    """For one CPU, whose ring of one block follows in the next page."""
    head = struct.pack("<16sIIQ", b"bareperf control", 1, 0, 1)
    geometry = struct.pack("<4I", PAGE, 128 + BLOCK_SIZE, BLOCK_SIZE, 1)
    target = struct.pack("<QQI", 10**9, 1 << 63, 1).ljust(136, b"\0")
    return head + geometry + struct.pack("<8I", phase, 1, *[0] * 6) + target + settings(1)


def memory(block):
    return (control().ljust(PAGE + 128, b"\0") + block).ljust(3 * PAGE, b"\0")


def elf(kind, segments):
    """Each segment is its type, its address and its bytes."""
    head = struct.pack("<16sHHI3Q", b"\x7fELF\2\1\1", kind, 62, 1, 0x400000, 64, 0)
    head += struct.pack("<I6H", 0, 64, 56, len(segments), 0, 0, 0)
    body = b""
    for part, address, data in segments:
        offset = 64 + 56 * len(segments) + len(body)
        head += struct.pack("<II6Q", part, 0, offset, address, address, len(data), len(data), 0)
        body += data
    return head + body


def log(block):
    lines = []
    for kind, data in ("C", control()), ("B", block), ("C", control(phase=2)):
        parts = [("+" if at else kind, data[at : at + 300]) for at in range(0, len(data), 300)]
        for letter, part in parts + [("=", bytes(4))]:
            lines.append(f"@bareperf {letter} {base64.b64encode(part).decode()}\n")
    return "".join(lines)


def agent_requests():
    def request(kind, body=b""):
        return struct.pack("<III", 8 + len(body), kind, 0) + body

    def start(flags, pids):
        events = struct.pack("<HHIQQ", 4, 3, 0, 1, 10) * 2
        events += struct.pack("<HHIQQ", 1, 3, 100, 0, 5) + struct.pack("<HHIQQ", 1, 3, 0, 3, 1)
        return request(1, settings(flags, pids)[: -len(events)] + events)

    load = request(3, struct.pack("<II256s", 0, 9, b"a") + b"bytes")
    yield load + request(4, b"a\0b\0") + start(0xF, [3]) + request(5, b"text") + request(2)
    yield start(0x11, []) + request(6) + start(0x20, [1])


def link_requests():
    frames = b""
    for kind, offset, more in [(n, 0, b"") for n in (1, 2, 3, 7)] + [(6, 0, b"put"), (5, 3, b"")]:
        body = struct.pack("<BBHHHIIQ", 1, kind, 0, 0, offset, 1, 1, 1) + more
        frames += struct.pack("<H", 2 * len(body) + 1) + body
    return frames


def boot_tables():
    """Memory from address 0, after a byte that chooses the loader. Its information is at 8."""

    def table(signature, body):
        return struct.pack("<4sI28x", signature, 36 + len(body)) + body

    def tag(kind, body):
        return struct.pack("<II", kind, 8 + len(body)) + body + bytes(-len(body) % 8)

    rsdp = struct.pack("<8sB6xBIIQ", b"RSD PTR ", 0, 2, 0x500, 36, 0x540)
    rsdp = rsdp[:8] + bytes([-sum(rsdp[:20]) % 256]) + rsdp[9:]
    cpus = struct.pack("<4BI", 0, 8, 0, 1, 1) + struct.pack("<BBH3I", 9, 16, 0, 300, 1, 0)
    routes = struct.pack("<BBHII", 1, 12, 0, 0xFEC00000, 0) + struct.pack(
        "<4BIH", 2, 10, 0, 0, 2, 0
    )
    region = struct.pack("<QQI", 1 << 20, 1 << 30, 1)
    shared = {
        0x100: struct.pack("<I", 20) + region + struct.pack("<4I", 1 << 21, 1 << 22, 0x140, 0),
        0x140: b"a module\0",
        0x40E: struct.pack("<H", 0x48),
        0x480: rsdp,
        0x500: table(b"RSDT", struct.pack("<II", 0x580, 0x600)),
        0x540: table(b"XSDT", struct.pack("<QQ", 0x580, 0x600)),
        0x580: table(b"FACP", struct.pack("<40xI", 0x608)),
        0x600: table(b"APIC", bytes(8) + cpus + routes),
    }
    tags = tag(1, b"shell\0") + tag(3, struct.pack("<II", 4096, 6144) + b"screen.font\0")
    tags += tag(6, struct.pack("<II", 24, 0) + region + bytes(4)) + tag(15, rsdp)
    tags += tag(8, struct.pack("<Q3IBB", 0xB8000, 160, 80, 25, 16, 2)) + tag(0, b"")
    first = struct.pack("<I12x3I16xII", 0x4C, 0x140, 1, 0x118, 24, 0x100)
    for choice, info in enumerate([first, struct.pack("<II", 8 + len(tags), 0) + tags]):
        memory = b""
        for address, data in {8: info, **shared}.items():
            memory = memory.ljust(address, b"\0") + data
        yield bytes([choice]) + memory


def measured(folder):
    for name, command in RUNS.items():
        options = ["--smp", 2, "-g", "-e", EVENTS, "-o", folder / name]
        bareperf("record", *options, "--", *command, status=None)
        bareperf("export", "--format", "perf", "-o", folder / "exported", folder / name)
        recording = (folder / name).read_bytes()
        blocks = [data for kind, data in chunks.unpack(recording) if kind == chunks.BLOCK]
        yield "recording", recording
        yield "perfdata", (folder / "exported").read_bytes() + b"\0"
        yield "blocks", b"".join(blocks)
    yield "memory", memory(blocks[0])
    yield "memory", elf(4, [(1, 0, memory(blocks[0]))])
    yield "log", log(blocks[0])


def from_outside(folder):
    """Its code is no image's, so the recording keeps it."""
    options = ["-g", "-c", 3_000_000, "--image", guests.GUEST / "alpha"]
    guests.record(folder, *options, command=guests.qemu("split"))
    return (folder / "vm.data").read_bytes()


def linux_recordings():
    data = perfdata.PerfData(perfdata.CYCLES, perfdata.IBS_OP, perfdata.IBS_FETCH)
    data.comm(1, "task")
    data.map(1, "/program", 0x1000, 0x1000)
    data.map(-1, "[kernel.kallsyms]_text", 1 << 63, 1 << 30)
    data.identify("/program", bytes(range(20)))
    data.add(perfdata.FORK, struct.pack("<4IQ", 2, 1, 2, 1, 0))
    data.add(perfdata.LOST, perfdata.words(1, 5))
    for event in range(3):
        data.sample([0x1010, 0x1020], pid=2, event=event, registers=[2**64 - 1] * 8 * (event > 0))
        data.end_round()
    for view in range(17):
        yield (data.pipe_form() if view % 2 else data.file_form()) + bytes([view])


def programs(folder):
    source = "int data = 1;\nvoid _ZN1a1bEv(void) {}\nvoid _start(void) { _ZN1a1bEv(); }\n"
    program = perfdata.Program(folder / "small", source, "-Wl,-z,noseparate-code", "-O1")
    yield "symbols", program.path.read_bytes()
    yield "symbols", subprocess.check_output(["nm", "-n", program.path])
    for flavour in "pei-x86-64", "pei-i386":
        subprocess.run(["objcopy", "-O", flavour, program.path, folder / "pe"], check=True)
        yield "symbols", (folder / "pe").read_bytes()
    notes = struct.pack("<III12sI", 9, 4, 0x6270, b"bareperf", 1)
    notes += struct.pack("<III4s8s", 4, 8, 3, b"GNU", b"build id")
    yield "loader", elf(2, [(4, 0, notes), (1, 0x400000, b"code"), (1, 0x401000, b"data")])


def seeds(folder):
    yield from measured(folder)
    yield "recording", from_outside(folder)
    yield from (("qemu", line.replace(" ", "\n")) for line in QEMU_LINES)
    yield from programs(folder)
    yield from (("perfdata", data) for data in linux_recordings())
    yield from (("agent", data) for data in agent_requests())
    yield from (("boot", data) for data in boot_tables())
    yield from (("events", text) for text in EVENT_STRINGS)
    yield from (("model", text) for text in DUMPS)
    for model in "zen4", "k10", "skylake":
        yield "model", (ROOT / "boards" / "cpus" / f"{model}.cpu").read_bytes()
    yield "baseline", (ROOT / "qemu-tests" / "formats" / "1.baseline").read_bytes()
    yield "suite", SUITE
    yield "link_target", link_requests()


def main(root):
    shutil.rmtree(root, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        for number, (harness, content) in enumerate(seeds(Path(folder))):
            path = Path(root, harness, f"{number:02}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)


if __name__ == "__main__":
    main(*sys.argv[1:])
