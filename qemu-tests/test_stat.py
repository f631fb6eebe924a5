"""stat: counts that are known by arithmetic, in each layout."""

import json
import re

import pytest
from harness import bareperf, compile_program
from measuring import columns, counts, stat_rows

# Starting and ending a process on the C library takes fewer user instructions than this.
START_UP = 10000

REGIONS = """
#include <bareperf.h>
#define RUN(count) __asm__ volatile(".rept " #count "; nop; .endr")
int main(void)
{
    for (int i = 0; i < 100; i++) {
        bareperf_region_begin("outer");
        RUN(1000);
        bareperf_region_begin("=in,ner");
        RUN(300);
        bareperf_region_end();
        bareperf_region_end();
    }
    bareperf_test_bench(BAREPERF_TEST_REGION, 5000);
    bareperf_region_begin("never ended");
    return 0;
}
"""


def assert_work(count, work, tasks=1):
    assert work <= count < work + tasks * START_UP


def test_the_default_events_are_laid_out_as_perf_does():
    done = bareperf("stat", "--", "steady", 10)
    names = re.findall(r"^ +(?:[\d,.]+|<not supported>) (?:msec)? +(\S+)", done.stderr, re.M)
    assert names[:8] == [
        *("task-clock", "context-switches", "cpu-migrations", "page-faults"),
        *("cycles", "instructions", "cache-references", "cache-misses"),
    ]
    assert "Performance counter stats for 'steady 10':" in done.stderr and done.stdout == ""
    assert re.search(r"10,\d{3},\d{3} +instructions +# +[\d.]+ insn per cycle", done.stderr)
    assert re.search(r"0\.01\d{7} seconds time elapsed", done.stderr)
    assert "cycles [modelled]" in done.stderr and "instructions [" not in done.stderr


def test_children_count_with_inheritance_and_not_without():
    options = ["--smp", 4, "-e", "instructions:u"]
    assert_work(counts(*options, "--", "forktree")["instructions:u"], 66 * 2000000, tasks=11)
    assert_work(counts(*options, "-i", "--", "forktree")["instructions:u"], 2000000)


def test_each_thread_has_its_own_count_and_name():
    rows = stat_rows("--smp", 4, "--per-thread", "-e", "instructions:u", "--", "threads", 4, 2)
    by_name = {row[0].rsplit("-", 1)[0]: int(row[1]) for row in rows}
    assert len(rows) == 5 and "threads" in by_name
    for n in range(1, 5):
        assert_work(by_name[f"worker-{n}"], n * 2000000)


def test_the_cpus_add_up_to_the_total_and_c_chooses_among_them():
    options = ["--smp", 4, "-e", "instructions:u"]
    rows = stat_rows(*options, "-a", "--per-cpu", "--", "threads", 4, 2)
    assert [row[0] for row in rows] == ["CPU0", "CPU1", "CPU2", "CPU3"]
    assert_work(sum(int(row[1]) for row in rows), 20000000, tasks=5)
    assert counts(*options, "-C", "1-3", "--", "pingpong", 10000)["instructions:u"] < 2 * START_UP
    assert counts(*options, "-C", "0", "--", "pingpong", 10000)["instructions:u"] > 10 * START_UP


@pytest.mark.parametrize("cpus", [1, 4])
def test_nine_events_on_six_counters_are_scaled(cpus):
    events = ",".join(["instructions:u", "branches:u", "rc0:u"] * 3)
    command = ["--smp", cpus, "-e", events, "--", "threads", cpus, 120 // cpus]
    work = 120e6 * (cpus + 1) / 2
    for row, expected in zip(stat_rows(*command), [work, work / 2, work] * 3, strict=True):
        assert int(row[0]) == pytest.approx(expected, rel=0.02)
        assert float(row[4]) == pytest.approx(100 * 6 / 9, abs=5)
    assert int(stat_rows("--no-scale", *command)[0][0]) == pytest.approx(work * 6 / 9, rel=0.08)


def test_a_group_runs_whole_or_not_at_all():
    group = "{instructions:u,branches:u,rc0:u,rc2:u}"
    rows = stat_rows("--no-scale", "-e", f"{group},{group}", "--", "steady", 40)
    assert len({row[3] for row in rows[:4]}) == 1 and float(rows[0][4]) == pytest.approx(50, abs=5)
    assert int(rows[0][0]) == int(rows[2][0]) == pytest.approx(4 * int(rows[1][0]), rel=0.001)


@pytest.mark.parametrize("apart", [[], ["--per-cpu"], ["--per-thread"]])
def test_intervals_add_up_to_the_total(apart):
    options = ["--smp", 4, "-e", "instructions:u", "-I", 10, "--summary", *apart]
    rows = stat_rows(*options, "--", "threads", 4, 10)
    values = [(row[0], int(row[-5])) for row in rows if row[-5] != "<not counted>"]
    total = sum(value for time, value in values if time == "summary")
    times = sorted({float(time) for time, _ in values if time != "summary"})
    assert_work(total, 100e6, tasks=5)
    assert sum(value for time, value in values if time != "summary") == total
    assert len(times) >= 10
    # An instruction takes a nanosecond, so no interval can hold more than its length.
    for end in times:
        assert sum(value for time, value in values if time == f"{end:.9f}") < 13e6
    assert times[:9] == pytest.approx([n / 100 for n in range(1, 10)], abs=0.002)


def test_ten_thousand_forks_leak_nothing_and_lose_no_count():
    def total(forks):
        command = ["--smp", 4, "-e", "instructions:u", "--", "forkstorm", forks, 1000]
        return counts(*command)["instructions:u"]

    few = total(200)
    each_200 = total(400) - few
    assert each_200 > 200 * 1000
    # The count's own digits take a little parsing, far less than one child runs.
    assert total(10000) == pytest.approx(few + 49 * each_200, abs=500)


def test_the_most_cpus_run_in_the_least_memory():
    machine = ["--smp", 16, "--memory", "64M"]
    assert counts(*machine, "-e", "instructions:u", "--", "split", 10) == {
        "instructions:u": pytest.approx(10e6, rel=0.01)
    }


def test_software_events_count_what_happened():
    switches = counts("-e", "cs,migrations", "--", "pingpong", 1000)
    assert switches["cs"] == pytest.approx(2000, abs=10) and switches["migrations"] == 0
    faults = counts("-e", "faults,minor-faults,major-faults", "--", "chase", 4096, 1)
    assert 1024 <= faults["faults"] == faults["minor-faults"] + faults["major-faults"] < 1100


def test_a_period_changes_no_count():
    command = ["-e", "instructions", "--", "steady", 1]
    assert counts("-c", 1000, *command) == counts(*command)


def test_what_is_not_modelled_is_no_false_zero():
    rows = stat_rows("-e", "r1ff,instructions:u,node-loads", "--", "steady", 1)
    assert [row[0] for row in rows[::2]] == ["<not supported>"] * 2
    assert_work(int(rows[1][0]), 1000000)
    assert stat_rows("-e", "r1ff", "--", "true")[0][0] == "<not supported>"


def test_an_event_that_never_got_its_turn_is_not_counted():
    assert stat_rows("-e", ",".join(["branches"] * 30), "--", "true")[-1][0] == "<not counted>"


def test_repeats_show_their_spread():
    text = bareperf("stat", "-r", 3, "-e", "instructions", "--", "true").stderr
    assert "(3 runs)" in text and text.count("( +-  0.00% )") == 2


def test_every_repeat_gets_the_same_input(tmp_path):
    source = "#include <stdio.h>\nint main(void) { for (int c; (c = getchar()) > 0;) putchar(c); }"
    program, text = compile_program(tmp_path, "copy", source), "0123456789" * 1000
    done = bareperf("stat", "-r", 3, "-e", "instructions", program, input=text)
    assert done.stdout == text * 3 and done.stderr.count("( +-  0.00% )") == 2


def test_columns_and_json_go_to_a_file(tmp_path):
    options = ["-e", "cycles,cpu/event=0xc0,umask=0/u,r1ff", "-o", tmp_path / "out"]
    assert bareperf("stat", "-x,", *options, "--", "steady", 1).stderr == ""
    text = (tmp_path / "out").read_text()
    assert {len(row) for row in columns(text)} == {7}
    assert [row[2] for row in columns(text) if row[6] == "modelled"] == ["cycles"]

    bareperf("stat", "--json", *options, "--", "steady", 1)
    cycles, instructions, absent = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert cycles["modelled"] and not instructions["modelled"] and absent["value"] is None
    assert instructions["counter-value"] == columns(text)[1][0] == str(instructions["value"])


def test_regions_are_counted_without_their_marks(tmp_path):
    program = compile_program(tmp_path, "regions", REGIONS)
    events = "instructions," + ",".join(["cs"] * 8) + ",instructions:u"
    done = bareperf("stat", "--smp", 2, "--json", "-o", "-", "-e", events, "--", program)
    rows = {
        (row.get("region"), row["event"]): row for row in map(json.loads, done.stdout.splitlines())
    }
    assert rows["outer", "instructions"]["calls"] == 100
    # Setting up a call's argument is the caller's, and a timer tick is the kernel's own work.
    assert rows["outer", "instructions:u"]["value"] == pytest.approx(100 * 1300, abs=100 * 4)
    assert rows["=in,ner", "instructions:u"]["value"] == pytest.approx(100 * 300, abs=100 * 2)
    assert rows["=in,ner", "instructions"]["value"] == pytest.approx(100 * 300, rel=0.1)
    assert rows["kernel loop", "instructions"]["value"] == pytest.approx(10000, abs=10)
    assert "never ended" in done.stderr


@pytest.mark.parametrize(
    "fault, finding", [("held-counter=0", "firmware holds"), ("stuck-counter=1", "stays at zero")]
)
def test_a_broken_counter_is_reported_and_the_count_is_still_right(fault, finding):
    options = ["-x,", "-o", "-", "--pmu-fault", fault, "-e", "instructions:u,rc0:u"]
    done = bareperf("stat", *options, "--", "steady", 1)
    assert finding in done.stderr
    for row in columns(done.stdout):
        assert_work(int(row[0]), 1000000)


def test_list_gives_names_that_stat_takes():
    text = bareperf("list").stdout
    assert re.search(r"cycles OR cpu-cycles +0:0 +modelled", text)
    assert re.search(r"context-switches OR cs +1:3 +exact", text)
    assert re.search(r"RETIRED_INSTRUCTIONS +4:0xc0 +exact", text)
    assert "\n  forktree\n" in text and "\n  zen4 " in text
    assert "forktree" not in bareperf("list", "sw").stdout
    same = counts("-e", "instructions:u,0:1:u,RETIRED_INSTRUCTIONS:u", "--", "true")
    assert len(same) == 3 and len(set(same.values())) == 1


def test_exact_events_have_just_the_five_columns():
    assert [len(row) for row in stat_rows("-e", "instructions,faults", "--", "true")] == [5, 5]


def test_ibs_is_refused_for_counting_nothing():
    assert "use bareperf record" in bareperf("stat", "-e", "ibs_op//", "true", status=2).stderr


def test_a_panic_costs_only_the_last_20_ms_of_counts(tmp_path):
    source = """
    #include <unistd.h>
    int main(void)
    {
        long rounds = 25000000;
        __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
        return execl("testbench", "testbench", "panic", NULL);
    }
    """
    program, output = compile_program(tmp_path, "doomed", source), tmp_path / "counts"
    bareperf("stat", "-x,", "-o", output, "-e", "instructions:u", "--", program, status=3)
    assert 29e6 < int(columns(output.read_text())[0][0]) < 50e6 + START_UP
