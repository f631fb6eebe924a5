"""IBS registers in perf.data, both ways, field by field against `perf report -D`."""

import re
import shutil
from pathlib import Path

import fetched
import pytest
from harness import bareperf, info
from perfdata import perf

REGISTER = re.compile(r"^\s*(ibs_\w+|ic_ibs\w+|Ibs\w+):\s+([0-9a-f]{16})(.*)$", re.M)
FIELD = re.compile(r"\b([A-Z]\w+) +(\d+(?:[KMG]B)?)\b")


def decoded(dump):
    """For each sample, its registers and fields by name."""
    samples = []
    for name, raw, fields in REGISTER.findall(dump):
        if name in ("ibs_op_ctl", "ibs_fetch_ctl"):
            samples.append({})
        samples[-1].update({name: raw}, **dict(FIELD.findall(fields)))
    return samples


def assert_decoded_as_by_perf(ours, theirs, home):
    """Returns the names that were ever compared with a value other than zero."""
    mine = decoded(bareperf("script", "-D", ours).stdout)
    peer = decoded(perf("report", "-D", "-i", theirs, home=home).stdout)
    assert len(mine) == len(peer) == info(ours)["samples"] > 100
    names = set().union(*peer)

    # perf dumps in the order of the file, and prints as zero what does not apply to a sample.
    def settled(samples):
        return sorted(
            sorted(field for field in sample.items() if field[0] in names and field[1].strip("0"))
            for sample in samples
        )

    assert settled(mine) == settled(peer)
    return {name for sample in settled(peer) for name, _ in sample}


@pytest.mark.parametrize("model", ["zen4", "zen2"])
def test_perf_decodes_the_registers_of_an_export(tmp_path, model):
    own, exported = tmp_path / "own.data", tmp_path / "perf.data"
    events = ["-e", "ibs_op//,ibs_fetch//", "-c", 40000]
    bareperf("record", "--cpu-model", model, *events, "-o", own, "--", "chase")
    bareperf("export", own, "--format", "perf", "-o", exported)
    seen = assert_decoded_as_by_perf(own, exported, tmp_path)
    assert {"DcMissLat", "DataSrc", "IbsDCLinAd", "OpBrnTaken", "Lat", "IbsFetchPhysAd"} <= seen
    assert_decoded_as_by_perf(exported, exported, tmp_path)


@pytest.mark.slow
def test_what_linux_records_on_the_virtual_pmu_decodes_as_perf_shows_it(tmp_path):
    script = """
        perf record -q -B -N --no-bpf-event -a -R -e ibs_op//,ibs_fetch// -c 100000 -o /tmp/p \\
            sh -c 'gzip </bin/busybox | md5sum'
        stty -F /dev/ttyS1 raw
        cat /tmp/p >/dev/ttyS1
    """
    data = tmp_path / "perf.data"
    bareperf(
        *"vm -- qemu-system-x86_64 -cpu max,la57=off -smp 2 -m 512 -no-reboot -nodefaults".split(),
        *("-display", "none", "-serial", "stdio", "-serial", f"file:{data}"),
        *("-append", "console=ttyS0 quiet panic=-1"),
        *("-kernel", next(fetched.linux().glob("boot/vmlinuz-*"))),
        *("-initrd", fetched.initramfs(tmp_path, script, Path(shutil.which("perf")))),
        timeout=900,
    )
    assert info(data)["complete"]
    seen = assert_decoded_as_by_perf(data, data, tmp_path)
    assert {"LdOp", "StOp", "DcMiss", "DcMissLat", "IbsDCPhysAd", "OpBrnMisp", "Lat"} <= seen
    assert "L1" in bareperf("report", "--mem", data).stdout
