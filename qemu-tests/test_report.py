"""report, on workloads whose answers are known."""

import json
import os
import pty
import subprocess

import chunks
import pytest
from harness import BAREPERF, bareperf, compile_program, info
from perfdata import PerfData, Program

INLINING = r"""
volatile long sink;
static inline __attribute__((always_inline)) void inner(void) {
    __asm__ volatile("mov $1500000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx");
}
__attribute__((noipa)) void cpp(void) __asm__("_ZN5outer4workEi");
void cpp(void) { inner(); sink++; }
__attribute__((noipa)) void rust(void) __asm__("_ZN4demo4spin17h0123456789abcdefE");
void rust(void) { __asm__ volatile("mov $500000, %%ecx; 1: dec %%ecx; jnz 1b" ::: "rcx"); }
int main(void) { cpp(); rust(); return 0; }
"""

SHARING = """
#include <sched.h>
#include <pthread.h>
long together[8] __attribute__((aligned(64))), apart[2][8] __attribute__((aligned(64)));
static void *work(void *argument) {
    long me = (long)argument;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(me, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    for (long i = 0; i < 300000; i++)
        *(volatile long *)&together[me] = *(volatile long *)apart[me] = i;
    return 0;
}
int main(void) {
    pthread_t other;
    pthread_create(&other, 0, work, (void *)1);
    work(0);
    return pthread_join(other, 0);
}
"""


def record(folder, *args):
    bareperf("record", "-o", folder / "r.data", *args)
    return folder / "r.data"


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    events = ["-e", "instructions:u,branches:u", "-c", 20011]
    return record(tmp_path_factory.mktemp("split"), "-g", *events, "--", "split", 40)


@pytest.fixture(scope="module")
def inlining(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inlining")
    program = compile_program(folder, "inlining", INLINING)
    return record(folder, "-g", "-e", "instructions:u", "-c", 4001, "--", program)


def report(*args):
    return json.loads(bareperf("report", "--json", *args).stdout)


def rows(key, *args):
    return {row[key]: row for row in report(*args)["events"][0]["rows"]}


def near(percent):
    return pytest.approx(percent, abs=1)


def tree(row):
    return [(branch["depth"], branch["symbol"], branch["percent"]) for branch in row["tree"]]


def test_children_add_what_a_function_calls(split):
    found = rows("symbol", split)
    for name, own, total in [("main", 0, 100), ("path_a", 0, 50), ("leaf", 80, 80)]:
        assert (found[name]["percent"], found[name]["children_percent"]) == (near(own), near(total))


def test_a_caller_tree_leads_to_the_callees(split):
    assert tree(rows("symbol", split)["main"]) == [
        (0, "main", near(100)),
        (1, "path_a", near(50)),
        (2, "leaf", near(50)),
        (1, "path_b", near(30)),
        (2, "leaf", near(30)),
        (1, "path_c", near(20)),
    ]


def test_a_callee_tree_leads_to_the_callers_and_is_pruned(split):
    branches = tree(rows("symbol", split, "--no-children", "-g", "callee,40")["leaf"])
    assert branches[:3] == [(0, "leaf", near(80)), (1, "path_a", near(50)), (2, "main", near(50))]
    assert "path_b" not in [name for _, name, _ in branches]


def test_recursion_counts_a_sample_once(tmp_path):
    source = """
    volatile long sink;
    __attribute__((noipa)) void down(int n) {
        if (n) down(n - 1); else for (int i = 0; i < 1000000; i++) sink++;
        sink++;
    }
    int main(void) { down(30); return 0; }
    """
    program = compile_program(tmp_path, "deep", source)
    recording = record(tmp_path, "-g", "-e", "instructions:u", "-c", 10007, "--", program)
    down = rows("symbol", recording)["down"]
    assert down["children_percent"] == near(100)
    assert len(down["tree"]) == 31


@pytest.mark.parametrize(
    "key", ["comm", "pid", "tid", "cpu", "mode", "dso", "sym", "address", "srcline", "srcfile"]
)
def test_every_sort_key_keeps_the_sum(split, key):
    table = report(split, "--no-children", "--sort", key)["events"][0]
    assert sum(row["samples"] for row in table["rows"]) == info(split)["events"][0]["samples"]


@pytest.mark.parametrize(
    "choice, share",
    [
        (["-S", "leaf"], 80),
        (["-S", "path_*,nothing"], 20),
        (["--under", "path_b"], 30),
        (["--dsos", "split", "--comms", "spl?t", "-C", 0, "--mode", "user"], 100),
    ],
)
def test_filters_choose_their_share(split, choice, share):
    kept = report(split, "-e", "instructions", *choice)["events"][0]["samples"]
    assert 100 * kept / info(split)["events"][0]["samples"] == near(share)


def test_two_time_ranges_make_the_whole(split):
    held = info(split)
    middle = (held["first_sample_ns"] + held["last_sample_ns"]) // 2
    ranges = [f",{middle / 1e9:.9f}", f"{(middle + 1) / 1e9:.9f},"]
    parts = [report(split, "--time", text)["events"][0]["samples"] for text in ranges]
    assert min(parts) > 0 and sum(parts) == held["events"][0]["samples"]


def test_a_filter_that_matches_nothing_says_so(split):
    assert "passes the filters" in bareperf("report", split, "-S", "lea").stderr


def test_events_stand_side_by_side(split):
    text = bareperf("report", split, "--group", "--no-children", "-g", "none").stdout
    first = next(line for line in text.splitlines() if not line.startswith("#")).split()
    assert [float(share[:-1]) for share in first[:2]] == [near(80), near(80)]
    assert first[-1] == "leaf" and "0 lost" in text


def test_cpp_and_rust_names_are_demangled(inlining):
    found = rows("symbol", inlining)
    assert (found["outer::work"]["percent"], found["demo::spin"]["percent"]) == (near(75), near(25))


def test_inlined_functions_and_lines_get_their_samples(inlining):
    found = rows("symbol", inlining, "--inline")
    assert (found["inner"]["percent"], found["inner"]["inlined_in"]) == (near(75), "outer::work")
    assert found["outer::work"]["children_percent"] == near(75)
    lines = rows("srcline", inlining, "--sort", "srcline")
    assert [lines[f"inlining.c:{n}"]["percent"] for n in (4, 9)] == [near(75), near(25)]
    assert list(rows("symbol", inlining, "--no-children", "--lines", "inlining.c:9")) == [
        "demo::spin"
    ]


def test_the_memory_view_finds_the_missing_load_and_its_data(tmp_path):
    chase = ["--", "chase", 4096, 500000]
    view = report(record(tmp_path, "-e", "ibs_op/cnt_ctl=1/u", "-c", 2000, *chase), "--mem")
    load = view["instructions"][0]
    assert load["name"].startswith("chase+") and load["cache_miss"] > 0.9 * load["load"]
    assert view["symbols"][0]["name"] == "nodes (chase)"
    assert view["sources"][0]["name"] != "L1" and view["modelled"]


def test_the_memory_view_finds_the_line_that_two_cpus_write(tmp_path):
    program = compile_program(tmp_path, "sharing", SHARING, "-D_GNU_SOURCE")
    recording = record(tmp_path, "--smp", 2, "-e", "ibs_op//u", "-c", 4000, "--", program)
    program.unlink()
    (line,) = report(recording, "--mem")["shared_lines"]
    assert "(together+" in line["name"] and line["writing_cpus"] == 2


def test_the_branch_and_fetch_views_name_the_code(tmp_path):
    events = ["-e", "ibs_op/cnt_ctl=1/u,ibs_fetch//u", "-c", 4000]
    view = report(record(tmp_path, *events, "--", "branchy", 1000000), "--branches", "--fetch")
    worst = view["branches"][0]
    assert worst["name"].startswith("random_branch+")
    assert worst["mispredicted"] / worst["samples"] == pytest.approx(0.5, abs=0.15)
    hottest = {row["name"] for row in view["fetches"][:2]}
    assert hottest == {"random_branch (branchy)", "regular_branch (branchy)"}


@pytest.mark.parametrize(
    "args, words",
    [
        (["--sort", "symbl"], "did you mean symbol"),
        (["-g", "upside"], "upside"),
        (["-e", "cycles"], "choose from instructions:u, branches:u"),
        (["--time", "2,1"], "ends before"),
        (["--mem"], "record with -e ibs_op//"),
        (["--image", "/nonexistent"], "/nonexistent"),
        (["another.data"], "give one recording"),
    ],
)
def test_bad_usage_gets_one_line(split, args, words):
    done = bareperf("report", split, *args, status=2)
    assert words in done.stderr and done.stderr.count("\n") == 1


def test_a_terminal_gets_the_pager_and_colour_and_a_pipe_neither(split, tmp_path):
    paged = tmp_path / "paged"
    environment = {**os.environ, "PAGER": f"cat > {paged}", "TERM": "xterm", "NO_COLOR": ""}
    assert "\033" not in bareperf("report", split, env=environment).stdout
    assert not paged.exists()
    ends = pty.openpty()
    subprocess.run([BAREPERF, "report", split], stdout=ends[1], env=environment, check=True)
    for end in ends:
        os.close(end)
    assert "\033[31m" in paged.read_text()


@pytest.fixture
def known(tmp_path):
    """Four samples, of a thousand events each."""
    program = Program.of_names(tmp_path / "p", ["main", "a", "b", "leaf"])
    data = PerfData()
    data.start(1, program)
    for path in "main;a;leaf", "main;a;leaf", "main;a", "main;b":
        data.sample(program.chain(path))
    return data.write(tmp_path / "perf.data")


@pytest.mark.parametrize(
    "words, expected",
    [
        ("graph,function", "main |--75.00%--a | `--50.00%--leaf `--25.00%--b"),
        ("fractal", "main |--75.00%--a | `--66.67%--leaf `--25.00%--b"),
        ("period", "main |--3000--a | `--2000--leaf `--1000--b"),
        ("flat,30", "50.00% main a leaf"),
        ("folded,0,count", "1 main;a 2 main;a;leaf 1 main;b"),
        ("none", ""),
    ],
)
def test_a_tree_has_each_of_perfs_layouts(known, words, expected):
    text = bareperf("report", known, "-q", "--no-children", "-s", "comm", "-g", f"{words},caller")
    assert text.stdout.split() == ["100.00%", "p", *expected.split()]


@pytest.mark.parametrize(
    "perfs, ours",
    [("overhead", "comm,dso,sym"), ("overhead,sym", "sym"), ("+cpu", "comm,dso,sym,cpu")],
)
def test_perfs_ways_of_naming_keys_work(known, perfs, ours):
    assert report(known, "--sort", perfs) == report(known, "--sort", ours)


def test_a_clocks_period_is_in_nanoseconds_in_every_view(tmp_path):
    """The sample stands for 3,000 ticks at 3 GHz."""
    description = {
        "machine": {"clock_hz": 3 * 10**9},
        "events": [{"name": "cpu-clock", "type": 1, "period": 3000}],
    }
    data = chunks.write(
        tmp_path / "data", [chunks.escape(chunks.PERIOD, 3000) + b"\0\2\0"], description
    )
    assert "1 sample, for about 1000 events" in bareperf("report", data).stdout
    assert bareperf("script", data, "-F", "period").stdout.split() == ["1000"]
    assert bareperf("export", data, "--periods").stdout.split()[-1] == "1000"
    assert "one in 1000" in bareperf("info", data).stdout
