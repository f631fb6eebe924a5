"""Exact counts, by the self-test's table of sequences, and the admission of a QEMU by it."""

import shutil
import struct
import subprocess

import fetched
import guests
import pytest
from harness import LIBDIR, ROOT, bareperf

# As in host/vpmu/selftest/result.h.
RESULT = struct.Struct("40s6I6II")
EXIT_STATUS = 0x43
FETCHED = [pytest.mark.slow, pytest.mark.newer_qemu]
QEMUS = [None, pytest.param(10, marks=FETCHED), pytest.param(11, marks=FETCHED)]


def run_selftest(results, version=None, target="x86_64", cpus=1, extra=(), status=EXIT_STATUS):
    return bareperf(
        *("vm", *(["--qemu", fetched.qemu(version, target)] if version else []), *extra, "--"),
        *(f"qemu-system-{target}", "-cpu", "max", "-smp", cpus, "-m", 16, "-display", "none"),
        *("-nodefaults", "-no-reboot", "-device", "isa-debug-exit,iobase=0xf4"),
        *("-kernel", LIBDIR / "vpmu-selftest.elf", "-debugcon", f"file:{results}"),
        status=status,
    )


@pytest.mark.parametrize("version", QEMUS)
@pytest.mark.parametrize("target, cpus", [("x86_64", 1), ("x86_64", 4), ("i386", 2)])
def test_every_sequence_has_its_arithmetic_counts(tmp_path, version, target, cpus):
    run_selftest(tmp_path / "results", version, target, cpus)
    rows = list(RESULT.iter_unpack((tmp_path / "results").read_bytes()))
    names = {row[0].rstrip(b"\0").decode() for row in rows}

    assert [row for row in rows if row[1:7] != row[7:13]] == []
    for bits in (16, 32, 64) if target == "x86_64" else (16, 32):
        assert sum(name.startswith(f"{bits}-bit") for name in names) >= 30
    # Each CPU runs each sequence plainly, and again under sampling.
    assert len(rows) == 2 * cpus * len(names)
    assert sum(row[13] for row in rows) > 500 * cpus


@pytest.mark.parametrize("version", QEMUS)
def test_nmis_fall_on_the_same_instructions_in_every_run(tmp_path, version):
    for name in "ab":
        run_selftest(tmp_path / name, version, cpus=2)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("version", QEMUS)
@pytest.mark.parametrize("port, value", [(0xF4, 0), (0x604, 0x2000)], ids=["debug-exit", "acpi"])
def test_nothing_runs_after_the_write_that_switches_off(tmp_path, version, port, value):
    kernel = tmp_path / "leaving"
    layout = "-Wl,-N,-Ttext=0x100000,--build-id=none,--no-warn-rwx-segments"
    flags = ["-m32", "-nostdlib", "-static", layout, f"-DPORT={port}", f"-DVALUE={value}"]
    subprocess.run(["gcc", *flags, ROOT / "qemu-tests/vpmu/leaving.S", "-o", kernel], check=True)
    qemu = ["--qemu", fetched.qemu(version)] if version else []

    # Left to itself, QEMU's main thread sometimes is quick enough.
    for _ in range(4):
        counts = guests.stat(*qemu, "-e", "instructions", command=guests.qemu("", kernel=kernel))
        assert counts["instructions"] == 1 + 2 * 1000 + 3


@pytest.fixture
def qemu_script(tmp_path, monkeypatch):
    """Makes a stand-in for QEMU from shell code, in which $real is QEMU. The cache is empty."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def make(code):
        script = tmp_path / "other-qemu"
        script.write_text(f"#!/bin/bash\nreal={shutil.which('qemu-system-x86_64')}\n{code}\n")
        script.chmod(0o755)
        return script

    return make


def test_a_pass_is_remembered_until_the_binary_changes(tmp_path, qemu_script):
    log = tmp_path / "starts"
    code = f'echo >>{log}; exec $real "$@"'
    script = qemu_script(code)

    def starts():
        log.write_text("")
        run_selftest(tmp_path / "results", extra=["--qemu", script])
        return len(log.read_text())

    assert starts() > 1
    assert starts() == 1
    qemu_script(code + " # rebuilt")
    assert starts() > 1


@pytest.mark.parametrize(
    "code, cause",
    [
        ('exec $real "${@/.cpu/.cpu,fault=stuck-counter=1}"', "counts 0 branches in '16-bit loop'"),
        ('echo "qemu: -plugin: invalid option" >&2; exit 1', "built without plugins"),
        ('echo "qemu: vpmu-api1.so: undefined symbol: use_icount" >&2; exit 1', "--enable-modules"),
        ("exit 0", "does not run the test to its end"),
    ],
)
def test_a_qemu_that_fails_is_refused_by_name(tmp_path, qemu_script, code, cause):
    script = qemu_script(code)
    message = run_selftest(tmp_path / "results", extra=["--qemu", script], status=2).stderr

    assert str(script) in message and cause in message and message.count("\n") == 1
    assert not (tmp_path / "results").exists()
