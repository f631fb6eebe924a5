"""bareperf check: suites, and the forms of its report."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from gating import ROUNDS, boot, build_kernel, build_program, check, verdicts

HOSTILE = '<b>&"x" | `a` *y* @team [z](w)'
SUITE = f"""# For all of them.
events = instructions:u

[strict]
command = ./subject

[lenient]
command = ./subject 'two words'
limit = 25%  # a comment

[{HOSTILE}]
command = {' '.join(map(str, boot('kernel')))}
vm = true
event = instructions
inside = "work"  # another
limit = 50%
limit = instructions@hot=1%
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A suite and its baseline in `old`; the same with a slower program and kernel in `new`."""
    folder = tmp_path_factory.mktemp("suite")
    for extra, name in enumerate(["old", "new"]):
        (folder / name).mkdir()
        (folder / name / "suite").write_text(SUITE)
        build_program(folder / name, "subject", extra)
        build_kernel(folder / name, "kernel", extra)
    check(folder / "baseline", "--update", "--suite", folder / "old/suite", "-j", 2)
    return folder


@pytest.fixture(scope="module")
def failed(made):
    reports = ["--json", "--junit", made / "junit.xml", "--markdown", made / "summary.md"]
    done = check(made / "baseline", "--suite", made / "new/suite", "-j", 3, *reports, status=1)
    return json.loads(done.stdout)


def outcomes(*args, **options):
    return {name: verdict["verdict"] for name, verdict in verdicts(*args, **options).items()}


def test_each_benchmark_has_its_own_limits(failed):
    found = [(benchmark["name"], benchmark["verdict"]) for benchmark in failed["benchmarks"]]
    assert found == [("strict", "failed"), ("lenient", "passed"), (HOSTILE, "failed")]
    assert not failed["passed"]
    grown = failed["benchmarks"][0]["grown"]
    assert [(f["name"], f["count"] - f["baseline"]) for f in grown] == [("hot", ROUNDS)]


def test_junit_has_a_case_for_each_with_its_name_as_text(made, failed):
    suite = ElementTree.parse(made / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "2", "0"]
    assert [case.get("name") for case in suite] == ["strict", "lenient", HOSTILE]
    assert suite[1].find("failure") is None
    assert f"+{ROUNDS:,}  hot" in suite[2].find("failure").text


def test_markdown_keeps_a_name_as_code_in_one_cell(made, failed):
    rows = [line for line in (made / "summary.md").read_text().splitlines() if line[:1] == "|"]
    assert {len(re.split(r"(?<!\\)\|", row)) for row in rows} == {9}
    assert rows[-1].startswith("| `` " + HOSTILE.replace("|", "\\|") + " `` |")


def test_shards_share_the_suite_with_none_left_out(made):
    suite = [made / "baseline", "--suite", made / "old/suite", "--shard"]
    assert outcomes(*suite, "1/2") == {"strict": "passed", HOSTILE: "passed"}
    assert outcomes(*suite, "2/2") == {"lenient": "passed"}
    assert "I from 1 to N" in check(*suite, "0/2", status=2).stderr


def test_the_command_lines_limit_wins(made):
    lenient = ["--suite", made / "new/suite", "--only", "len*"]
    assert outcomes(made / "baseline", *lenient, "-l", "1%", status=1) == {"lenient": "failed"}


def test_files_read_the_same_however_they_were_saved(made, tmp_path):
    shutil.copy(made / "old/subject", tmp_path)
    for name, source in (("suite", made / "old/suite"), ("baseline", made / "baseline")):
        lines = (f"  {line.replace(' = ', '=')}\t" for line in source.read_text().splitlines())
        (tmp_path / name).write_bytes(("\ufeff" + "\r\n\r\n".join(lines)).encode())
    suite = ["--suite", tmp_path / "suite", "--only", "lenient"]
    verdict = verdicts(tmp_path / "baseline", *suite)["lenient"]
    assert (verdict["verdict"], verdict["notes"]) == ("passed", [])
    assert verdict["counts"][0]["limit_percent"] == 25


def test_no_break_spaces_from_a_web_page_are_blanks_unless_quoted(tmp_path):
    text = "~[a]~\n~#~note\nlimit~=~1%\ncommand~=~true~x~'y~z'\n"
    (tmp_path / "suite").write_text(text.replace("~", "\xa0"), encoding="utf-8")
    check(tmp_path / "b", "--update", "--suite", tmp_path / "suite")
    check(tmp_path / "same", "--update", "--name", "a", "true", "x", "y\xa0z")
    assert (tmp_path / "b").read_bytes() == (tmp_path / "same").read_bytes()


def test_comments_and_quotes_are_a_shells(tmp_path):
    words = r"""a#b '<' "\"; #" \& c\ #d"""
    (tmp_path / "suite").write_text(f"[a]\t# see [b]\ncommand = true {words}\t#it's > all\n")
    check(tmp_path / "b", "--update", "--suite", tmp_path / "suite")
    check(tmp_path / "same", "--update", "--name", "a", "true", "a#b", "<", '"; #', "&", "c #d")
    assert (tmp_path / "b").read_bytes() == (tmp_path / "same").read_bytes()


def test_one_bad_benchmark_fails_the_suite_and_holds_back_an_update(made, tmp_path):
    shutil.copy(made / "old/subject", tmp_path)
    (tmp_path / "suite").write_text("[good]\ncommand = true\n[bad]\ncommand = ./subject fail\n")
    done = check(tmp_path / "baseline", "--update", "--suite", tmp_path / "suite", status=3)
    assert "I am program" in done.stderr and "bad: ./subject failed with status 7" in done.stderr
    assert not (tmp_path / "baseline").exists()


def test_a_benchmark_that_the_baseline_lacks_fails_and_one_that_is_gone_is_dropped(made, tmp_path):
    baseline = shutil.copy(made / "baseline", tmp_path)
    (tmp_path / "suite").write_text("[fresh]\ncommand = true\n")
    done = check(baseline, "--suite", tmp_path / "suite", status=2)
    assert "has no benchmark [fresh]" in done.stderr and "has [strict]" in done.stderr
    check(baseline, "--suite", tmp_path / "suite", "--update")
    assert re.findall(r"^\[.*", (tmp_path / "baseline").read_text(), re.M) == ["[fresh]"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("# nothing\n", "has no benchmark"),
        ("[a]\nlimit = 1%\n", "[a]: it has no command"),
        ("[a]\ncommand = true\n[a]\ncommand = true\n", "suite:3: [a] stands here a second time"),
        ("[a]\ncommand = true\ncommand = split\n", "suite:3: [a] has a command already"),
        ("[a]\r\ncommand = true\r\nlimt = 1%\r\n", "suite:3: unknown key 'limt' (did you mean lim"),
        ("[a]\ncommand = true\nlimit = 0,5%\n", "does not end in a percentage"),
        ("[a]\ncommand = true\nlimit = instructions=1%, cycles=2%\n", "must name one thing"),
        ('[a]\ncommand = "steady 1"\n', "leave out the quotes"),
        ("[a]\ncommand = 'true\n", "suite:2: "),
        ("[a]\ncommand = make run\nvm = yes\n", "vm is true or false"),
        ("[a]\ncommand = make run\nvm = true\n", "must prove that it finished"),
        ("[a]\nfail-output = PANIC # or\n", "suite:2: it is unclear whether # begins a comment"),
        ("[a]\ncommand = true < file\n", "suite:2: no shell runs a command, so < would be"),
        ("[a]\ncommand = true&&true\n", "stdin = FILE"),
        ("[a]\ncommand = # none\n", "suite:2: command has no value"),
        ("[\0a\0]\0", "save it as UTF-8"),
    ],
)
def test_a_mistake_in_a_suite_is_named(tmp_path, text, message):
    (tmp_path / "suite").write_text(text)
    assert message in check(tmp_path / "b", "--update", "-s", tmp_path / "suite", status=2).stderr
