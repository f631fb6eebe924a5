"""The outside judge: Debian's Linux and perf, unchanged, with their own drivers on the model."""

import re
import shutil
import subprocess
from pathlib import Path

import fetched
import pytest
from harness import ROOT, bareperf

pytestmark = pytest.mark.slow

ROUNDS = 10_000_000
PLAIN = {"cycles": "-e cycles", "instructions": "-e instructions:u -c 40009"}
# Linux has IBS only for whole CPUs.
IBS = {
    "precise": "-a -e cycles:p",
    "op": "-a -e ibs_op// -c 80000",
    "fetch": "-a -e ibs_fetch// -c 40000",
}
COMPLAINTS = re.compile(
    r"unknown reason|Dazed|WARNING: CPU|Broken PMU|PMU not available|unchecked MSR|Firmware Bug.*"
    r"(APIC|IBS|PMU|LVT)|IBS.*(fail|invalid|not available)|perfevents:|corrupted hw-PMU"
)


def run_linux(folder, model, records, qemu):
    """What the guest printed, by section."""
    known = folder / "known"
    source = ROOT / "qemu-tests/vpmu/known.S"
    subprocess.run(
        ["gcc", "-nostdlib", "-static", f"-DROUNDS={ROUNDS}", source, "-o", known], check=True
    )
    script = "echo; echo == stat; perf stat -x, -e instructions:u,branches:u,cycles:u known\n"
    for name, options in records.items():
        script += f"echo == {name}; perf record -q -B -N --no-bpf-event {options} -o /tmp/p known\n"
        script += "perf report -i /tmp/p --stdio --sort symbol --fields period,symbol | cat\n"
    script += "echo == log; dmesg"
    # Linux takes the x2APIC of a newer QEMU only together with interrupt remapping.
    board = "-machine q35 -device intel-iommu,intremap=on,eim=on".split() if qemu else []
    console = bareperf(
        *("vm", "--cpu-model", model, *(["--qemu", fetched.qemu(qemu)] if qemu else []), "--"),
        *"qemu-system-x86_64 -cpu max,la57=off -smp 2 -m 512 -no-reboot -nodefaults".split(),
        *board,
        *("-display", "none", "-serial", "stdio", "-append", "console=ttyS0 quiet panic=-1"),
        *("-kernel", next(fetched.linux().glob("boot/vmlinuz-*"))),
        *("-initrd", fetched.initramfs(folder, script, Path(shutil.which("perf")), known)),
        timeout=900,
    ).stdout
    parts = re.split(r"^== (\w+)\n", console, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2]))


@pytest.mark.parametrize(
    "model, qemu, records, announced",
    [
        ("zen4", None, PLAIN | IBS, ["AMD PMU driver", "version: +2", "AMD IBS detected"]),
        ("skylake", None, PLAIN, ["Skylake events", "full-width counters", "version: +4"]),
        pytest.param(
            "zen2",
            10,
            {"cycles": PLAIN["cycles"], "op": IBS["op"]},
            ["AMD PMU driver", "AMD IBS detected", "x2apic enabled"],
            marks=pytest.mark.newer_qemu,
        ),
        pytest.param(
            "skylake",
            11,
            {"cycles": PLAIN["cycles"]},
            ["Skylake events", "x2apic enabled"],
            marks=pytest.mark.newer_qemu,
        ),
    ],
    ids=["zen4", "skylake", "zen2-x2apic-qemu10", "skylake-x2apic-qemu11"],
)
def test_perf_finds_known_counts_and_a_known_split(tmp_path, model, qemu, records, announced):
    printed = run_linux(tmp_path, model, records, qemu)

    counts = {name: int(n) for n, name in re.findall(r"^(\d+),,(\w+)", printed["stat"], re.M)}
    assert counts["instructions"] == 8 * ROUNDS + 10
    assert counts["branches"] == 4 * ROUNDS + 5
    assert counts["instructions"] < counts["cycles"] < 1.01 * counts["instructions"]

    for name in records:
        rows = re.findall(r"(\d+) +\[\.\] (heavy|light)", printed[name])
        weight = {symbol: int(period) for period, symbol in rows}
        share = 100 * weight["heavy"] / (weight["heavy"] + weight["light"])
        print(f"{model} {name}: {share:.2f}%")
        assert share == pytest.approx(75, abs=3), name

    assert [line for line in printed["log"].splitlines() if COMPLAINTS.search(line)] == []
    for text in announced:
        assert re.search(text, printed["log"]), text
