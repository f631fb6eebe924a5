"""The x86-64 archive, run in the reference kernel. Built for size, it takes other paths."""

import shutil
import subprocess

import pytest
from harness import BUILD, folded, info
from measuring import share


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """bareperf, in an installation that has that kernel."""
    root = tmp_path_factory.mktemp("on-archive")
    for folder in "bin", "lib":
        shutil.copytree(BUILD / folder, root / folder, ignore=shutil.ignore_patterns("sysroot"))
    shutil.copytree(BUILD / "example/on-archive", root / "lib/bareperf", dirs_exist_ok=True)
    return root / "bin/bareperf"


@pytest.mark.parametrize(
    "model, event",
    [
        ("zen4", "instructions:u"),
        ("zen4", "ibs_op/cnt_ctl=1/u"),
        ("k10", "instructions:u"),
        ("skylake", "instructions:u"),
    ],
)
def test_a_known_split_comes_out_by_call_path(command, tmp_path, model, event):
    data = tmp_path / "data"
    options = ["--cpu-model", model, "--smp", "2", "-g", "-e", event, "-c", "10007", "-o", data]
    subprocess.run([command, "record", *options, "--", "split", "30"], check=True, timeout=300)

    facts, stacks = info(data), folded(data)
    assert facts["complete"] and facts["lost"] == 0
    assert facts["samples"] == pytest.approx(30_000_000 / 10007, rel=0.1)
    for path, percent in ("path_a;leaf", 50), ("path_b;leaf", 30), ("path_c", 20):
        assert share(stacks, f"^split;.*main;{path}$") == pytest.approx(percent, abs=1.5)


def test_counts_follow_a_tree_of_tasks_over_four_cpus(command):
    options = ["--smp", "4", "-x,", "-e", "instructions:u", "--", "forktree", "500000"]
    done = subprocess.run([command, "stat", *options], capture_output=True, check=True, timeout=300)
    assert int(done.stderr.split(b",")[0]) == pytest.approx(66 * 500_000, rel=0.002)
