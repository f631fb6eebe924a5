"""bareperf check: the files that it reads and writes, and what a baseline must be able to hold."""

import re
import shutil
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from gating import build_program, check, loop_cost, verdicts

NAMES = ["one", "three", "two"]
CONFLICT = "<<<<<<< ours\ntotal branches = 1\n=======\ntotal branches = 2\n>>>>>>> theirs\n"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_program(tmp_path_factory.mktemp("files"), "p", 0)


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "suite").write_text("".join(f"[{name}]\ncommand = true\n" for name in NAMES))
    return tmp_path / "suite"


def sections(baseline):
    return re.findall(r"^\[(.*)\]$", baseline.read_text(), re.M)


def test_updates_at_the_same_time_keep_each_others_benchmarks(suite, tmp_path):
    def update(job):
        check(tmp_path / "b", "--update", "--suite", suite, "--shard", f"{job}/3")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(update, [1, 2, 3]))
    assert sections(tmp_path / "b") == NAMES
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "suite"]


def test_a_partial_update_mends_its_own_conflict_and_loses_nothing(suite, tmp_path):
    baseline, update = tmp_path / "b", ["--update", "--suite", suite]
    check(baseline, *update)
    good = baseline.read_text()
    conflicted = good.replace("[two]\n", "[two]\n" + CONFLICT)
    for damaged in conflicted, good[: good.index("[three]") + 20]:
        baseline.write_text(damaged)
        assert "would be lost" in check(baseline, *update, "--only", "one", status=2).stderr
        assert baseline.read_text() == damaged
    for choice in ["--only", "two"], []:
        baseline.write_text(conflicted)
        check(baseline, *update, *choice)
        assert baseline.read_text() == good


@pytest.mark.parametrize(
    "arguments",
    [
        "--junit ./b --update ./p",
        "--junit o --markdown ./o ./p",
        "--junit p ./p",
        "--junit p --limit wrong ./p",
        "--markdown empty --stdin ./empty ./p",
        "--markdown own ./p",
        "--baseline empty --update --stdin empty ./p",
        "--junit p --vm --until f -- qemu-system-i386 -kernel p",
        "--junit empty --vm --until f -- qemu-system-i386 -drive file=empty,format=raw",
        "--junit sub/../p --suite sub/suite --only other",
        "--junit sub/suite --suite sub/suite",
    ],
)
def test_no_output_takes_the_place_of_another_file(program, tmp_path, arguments):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    shutil.copy(program, tmp_path)
    (tmp_path / "empty").touch()
    (tmp_path / "own").touch()
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/suite").write_text("[a]\ncommand = ../p\n[other]\ncommand = true\n")
    before = contents()
    with open(tmp_path / "own") as own:
        done = check("b", *arguments.split(), cwd=tmp_path, stdin=own, status=2)
    assert "overwrit" in done.stderr and contents() == before


def test_both_reports_may_be_thrown_away(tmp_path):
    check(tmp_path / "b", "--update", "--junit", "/dev/null", "--markdown", "/dev/null", "true")


def test_each_run_reads_its_input_from_where_the_shell_left_it(program, tmp_path):
    (tmp_path / "input").write_text("head\nabc")
    with open(tmp_path / "input", "rb", buffering=0) as redirected:
        redirected.read(len("head\n"))
        check(tmp_path / "b", "--update", program, "read", stdin=redirected)
    text = (tmp_path / "b").read_text()
    assert f" {4 * loop_cost(0)}\n" in text
    assert f"setting stdin = 3 bytes, CRC-32 {zlib.crc32(b'abc'):08x}\n" in text


def test_other_input_is_noted(program, tmp_path):
    check(tmp_path / "b", "--update", program, "read", input="abc")
    (note,) = verdicts(tmp_path / "b", program, "read", input="ab")["main"]["notes"]
    assert note.startswith("the setting stdin is '2 bytes")


@pytest.mark.parametrize("name, stored", [(" ", r"\x20"), (" r ", "r")])
def test_a_region_may_have_blanks_for_a_name(program, tmp_path, name, stored):
    limit = ["-e", "instructions:u", "-l", f"instructions:u@{stored}=0%"]
    check(tmp_path / "b", "--update", *limit, program, "mark", name)
    region = verdicts(tmp_path / "b", *limit, program, "mark", name)["main"]["counts"][-1]
    assert region["name"] == stored and 0 < region["count"] - loop_cost(0) < 100


def test_an_event_keeps_the_name_that_it_was_given(program, tmp_path):
    events = "instructions/name=ins/u,{cpu/event=0xc2,name=a=b/,instructions}:u"
    check(tmp_path / "b", "--update", "-e", events, "-l", "ins=0%", program)
    counts = verdicts(tmp_path / "b", "-l", "ins@hot=0%", program)["main"]["counts"]
    assert [count["event"] for count in counts] == ["a=b:u", "ins", "instructions:u", "ins"]
    assert counts[-1]["count"] == loop_cost(0)
    done = check(tmp_path / "b", "-e", "branches/name=ins/", program, status=2)
    assert "ins is branches/name=ins/, and was instructions/name=ins/u" in done.stderr


def test_two_events_cannot_share_a_name(tmp_path):
    events = "instructions/name=n/,branches/name=n/"
    done = check(tmp_path / "b", "--update", "-e", events, "true", status=2)
    assert "two events are called n" in done.stderr
