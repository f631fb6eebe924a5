"""diff: functions are matched across builds, and change is told from chance."""

import json
import re

import pytest
from harness import bareperf, compile_program
from perfdata import CYCLES, INSTRUCTIONS, PerfData, Program


def recording(folder, name, paths, period=1000, address=0x401000, event=CYCLES):
    names = sorted({function for path in paths for function in path.split(";")})
    program = Program.of_names(folder / name, names, f"-Wl,-Ttext-segment={address:#x}")
    data = PerfData(event, period=period)
    data.start(1, program)
    for path, samples in paths.items():
        for _ in range(samples):
            data.sample(program.chain(path))
    return data.write(folder / f"{name}.data")


def changes(*args):
    rows = json.loads(bareperf("diff", "--json", *args).stdout)["rows"]
    return {";".join(r["path"]): (r["old"]["weight"], r["new"]["weight"], r["noise"]) for r in rows}


def test_functions_match_across_addresses_hashes_and_suffixes(tmp_path):
    rust = "_ZN4demo5parse17h%sE"
    before = {"scan.constprop.0": 100, rust % "0123456789abcdef": 200, "_Z4findi": 50}
    after = {"scan.llvm.42": 60, "scan.cold": 40, rust % "fedcba9876543210": 400}
    after["_Z4findi.isra.0"] = 50
    old = recording(tmp_path, "old", before, period=10)
    new = recording(tmp_path, "new", after, period=10, address=0x700000)
    found = {name.split("(")[0]: change for name, change in changes(old, new).items()}
    assert found == {
        "demo::parse": (2000, 4000, False),
        "scan": (1000, 1000, True),
        "find": (500, 500, True),
    }


@pytest.mark.parametrize("samples, noise", [(147, True), (148, False), (62, True), (61, False)])
def test_noise_ends_at_three_standard_deviations(tmp_path, samples, noise):
    # 3 * sqrt(100 + 147) = 47.1, and 3 * sqrt(100 + 62) = 38.2
    old = recording(tmp_path, "old", {"f": 100})
    new = recording(tmp_path, "new", {"f": samples})
    assert changes(old, new)["f"][2] == noise
    assert bareperf("diff", old, new).stdout.splitlines()[-1].startswith("~") == noise


def test_with_a_period_of_one_a_single_event_is_a_change(tmp_path):
    old = recording(tmp_path, "old", {"f": 100}, period=1)
    new = recording(tmp_path, "new", {"f": 101}, period=1)
    assert changes(old, new) == {"f": (100, 101, False)}


def test_another_period_is_no_change(tmp_path):
    old = recording(tmp_path, "old", {"f": 100}, period=1000)
    new = recording(tmp_path, "new", {"f": 400}, period=250)
    assert changes(old, new) == {"f": (100000, 100000, True)}


def test_a_cost_that_moved_between_callers_shows_by_path_alone(tmp_path):
    old = recording(tmp_path, "old", {"main;a;copy": 90}, period=2)
    new = recording(tmp_path, "new", {"main;b;copy": 90}, period=2)
    assert changes(old, new, "--no-noise") == {}
    assert changes(old, new, "--by", "path") == {
        "main;a;copy": (180, 0, False),
        "main;b;copy": (0, 180, False),
    }


def test_normalizing_takes_the_length_of_a_run_out(tmp_path):
    old = recording(tmp_path, "old", {"f": 300, "g": 100}, period=10)
    new = recording(tmp_path, "new", {"f": 900, "g": 300}, period=10)
    assert changes(old, new, "--normalize") == {"f": (3000, 3000, True), "g": (1000, 1000, True)}


def test_recordings_of_different_events_are_refused(tmp_path):
    old = recording(tmp_path, "old", {"f": 1})
    new = recording(tmp_path, "new", {"f": 1}, event=INSTRUCTIONS)
    assert "no common event" in bareperf("diff", old, new, status=2).stderr
    assert "two recordings" in bareperf("diff", old, status=2).stderr


@pytest.mark.parametrize(
    "first, second, common",
    [
        ("instructions", "instructions:k", None),
        ("instructions:u", "instructions:k", None),
        ("ibs_op//", "ibs_op/cnt_ctl=1/", None),
        ("instructions", "instructions:uk", "instructions"),
        ("cycles", "cpu-cycles:p", "cycles"),
        ("instructions:u,instructions:k", "instructions,instructions:k", "instructions:k"),
    ],
)
def test_only_one_event_in_the_same_modes_is_compared(tmp_path, first, second, common):
    for name, events in ("a", first), ("b", second):
        bareperf("record", "-e", events, "-c", 20000, "-o", name, "split", cwd=tmp_path)
    chosen = re.match(r"\w+", first)[0]
    if common:
        done = bareperf("diff", "--json", "a", "b", cwd=tmp_path)
        assert json.loads(done.stdout)["event"] == common
        bareperf("diff", "b", "a", cwd=tmp_path)
        return
    for arguments in ["a", "b"], ["b", "a"], ["-e", chosen, "a", "b"]:
        done = bareperf("diff", *arguments, cwd=tmp_path, status=2)
        assert all(text in done.stderr for text in ("no common event", first, second))


def test_the_function_that_grew_comes_first_after_a_rebuild_in_place(tmp_path):
    source = """
        #define LOOP(name, rounds) __attribute__((noipa)) void name(void) \\
            { for (volatile int i = 0; i < rounds; i++); }
        LOOP(grows, %d) LOOP(stays, 400000)
        int main(void) { grows(); stays(); return 0; }
    """
    for name, rounds in (("old", 200000), ("new", 400000)):
        program = compile_program(tmp_path, "loops", source % rounds)
        bareperf("record", "-e", "instructions", "-c", 4999, "-o", tmp_path / name, "--", program)
    found = changes(tmp_path / "old", tmp_path / "new", "--no-noise")
    assert list(found) == ["grows"]
    assert found["grows"][1] / found["grows"][0] == pytest.approx(2, rel=0.02)


def test_the_page_never_replaces_a_recording(tmp_path):
    old = recording(tmp_path, "old", {"f": 1})
    content = old.read_bytes()
    assert "being read" in bareperf("diff", old, old, "--html", old, status=2).stderr
    assert old.read_bytes() == content


def test_with_no_files_the_last_two_recordings_are_compared(tmp_path):
    recording(tmp_path, "old", {"main": 100}).rename(tmp_path / "bareperf.data.old")
    recording(tmp_path, "new", {"main": 150}).rename(tmp_path / "bareperf.data")
    assert "+50.00%" in bareperf("diff", cwd=tmp_path).stdout
