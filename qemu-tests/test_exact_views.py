"""One record of --exact stands for many events, and every view counts those."""

import json
import re

import pytest
from harness import bareperf, compile_program, folded, info

SOURCE = """
__asm__(".type work, @function; work: mov $%d, %%ecx; 1: dec %%ecx; jnz 1b; ret;"
        ".size work, . - work");
void work(void);
int main(void) { work(); return 0; }
"""
ROUNDS = 1_000_000
WORK = 1 + 2 * ROUNDS + 1


def record(folder, rounds, *choice):
    program = compile_program(folder, f"work{rounds}", SOURCE % rounds)
    path = program.with_suffix(".data")
    bareperf("record", *choice, "-e", "instructions", "-o", path, program)
    return path


@pytest.fixture(scope="module", params=["recording", "perf.data"])
def exact(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exact")
    path = record(folder, ROUNDS, "--exact")
    if request.param == "recording":
        return path
    bareperf("export", path, "-o", folder / "perf.data")
    return folder / "perf.data"


def test_annotate_takes_the_heaviest_function(exact):
    (function,) = json.loads(bareperf("annotate", "--json", exact).stdout)
    assert (function["symbol"], function["events"][0]["samples"]) == ("work", WORK)


def test_tables_trees_and_stacks_have_the_counts(exact):
    own = ["report", exact, "-q", "--no-children", "-S", "work", "--sort", "symbol"]
    assert bareperf(*own, "-n", "-t,").stdout.split(",")[1] == str(WORK)
    assert re.search(rf"\b{WORK} .*main", bareperf(*own, "-g", "folded,0,count").stdout)
    (row,) = json.loads(bareperf("report", exact, "--json").stdout)["events"][0]["rows"][:1]
    assert row["children_samples"] == row["children_weight"] >= WORK
    assert list(folded(exact, "-S", "work").values()) == [WORK]


def test_the_kernels_share_is_of_the_events(exact):
    held = info(exact)
    total = held["events"][0]["weight"]
    kernel = sum(folded(exact, "--periods", "--mode", "kernel").values())
    assert (held["samples"], held["kernel_samples"]) == (total, kernel) and kernel <= total - WORK
    assert held["taken"] in (total, None)
    assert f"{100 * kernel / total:.1f}% in the kernel" in bareperf("info", exact).stdout


def test_a_count_adds_no_noise_to_a_comparison_with_samples(exact, tmp_path):
    # 4,000 samples vary by 1.6%, so twice the work is far beyond noise.
    sampled = record(tmp_path, 2 * ROUNDS, "-c", 1000)
    first = json.loads(bareperf("diff", "--json", exact, sampled).stdout)["rows"][0]
    assert (first["symbol"], first["old"]["samples"], first["noise"]) == ("work", WORK, False)
