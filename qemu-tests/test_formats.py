"""Files that earlier releases wrote must open whole. Never write these again: add a version."""

import json

import pytest
from harness import ROOT, bareperf, folded, info
from measuring import counts, share

FORMATS = ROOT / "qemu-tests" / "formats"
# record --smp 2 -g -e instructions,ibs_op//,ibs_fetch// -c 50021 -- split 20
RECORDING = FORMATS / "1.data"


def test_the_recording_opens_whole():
    held = info(RECORDING)
    assert held["complete"] and held["warnings"] == []
    assert [event["name"] for event in held["events"]] == [
        "instructions",
        "ibs_op//",
        "ibs_fetch//",
    ]
    assert all(0 < event["samples"] == event["taken"] for event in held["events"])
    assert all(held["records"][kind] > 0 for kind in ("comm", "mmap", "exit", "counts"))
    assert held["events"][0]["count"] == pytest.approx(20e6, rel=0.1)


def test_its_chains_have_the_shares_that_split_has():
    stacks = folded(RECORDING, "-e", "instructions", "--mode", "user")
    for path, percent in ("path_a", 50), ("path_b", 30), ("path_c", 20):
        assert share(stacks, f"^split;.*main;{path}") == pytest.approx(percent, abs=1.5)


def test_its_ibs_registers_decode():
    lines = bareperf("script", "--json", "-e", "ibs_op//", RECORDING).stdout.splitlines()
    assert len(list(map(json.loads, lines))) >= info(RECORDING)["events"][1]["samples"]
    assert "leaf" in bareperf("report", "--branches", RECORDING).stdout
    assert "leaf" in bareperf("report", "--fetch", RECORDING).stdout


def test_the_cpu_model_gives_its_counters_and_ibs(tmp_path):
    model = ["--cpu-model", FORMATS / "1.cpu"]
    exact = counts(*model, "-e", "instructions:u", "--", "split", 10)["instructions:u"]
    assert exact == pytest.approx(10e6, rel=0.01)
    bareperf("record", *model, "-e", "ibs_op//", "-o", tmp_path / "data", "--", "split", 10)
    held = info(tmp_path / "data")
    assert held["machine"]["counters"] == 6 and held["samples"] > 0


def test_the_baseline_gives_its_totals_and_its_functions():
    # It is of `testbench region 1000`, which first runs 10 million instructions in `before`.
    options = [
        "--json",
        "--baseline",
        FORMATS / "1.baseline",
        "--limit",
        "instructions:u@before=0%",
    ]
    done = bareperf("check", *options, "--", "testbench", "region", 1000, status=None)
    (benchmark,) = json.loads(done.stdout)["benchmarks"]
    stated = {(count["event"], count["name"]): count["baseline"] for count in benchmark["counts"]}
    assert stated["cycles", None] == 10_112_844 and stated["instructions:u", None] == 10_000_800
    assert stated["instructions:u", "before"] == pytest.approx(10e6, abs=10)
