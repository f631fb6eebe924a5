"""Where outputs go: through links, to open descriptors, and never over an input."""

import os
import shlex
import subprocess

import pytest
from guests import qemu
from harness import BAREPERF, bareperf, info


def shell(folder, line, status=0):
    """Runs bareperf with the shell's redirections."""
    done = subprocess.run(
        f"{shlex.quote(str(BAREPERF))} {line}",
        shell=True,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == status, done.stderr
    return done


def test_a_link_stays_and_the_file_behind_it_is_kept(tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "bareperf.data").symlink_to("kept/run.data")
    for period in 1000, 2000:
        bareperf("record", "-e", "instructions", "-c", period, "true", cwd=tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["bareperf.data", "kept"]
    assert (tmp_path / "bareperf.data").is_symlink()
    assert "-c 1000" in info(tmp_path / "kept/run.data.old")["command_line"]
    assert "-c 2000" in info(tmp_path / "kept/run.data")["command_line"]
    assert "run.data.old" in bareperf("diff", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    "line", ["record -q -o {} true", "stat -x, -o {} true", "export bareperf.data -o {}"]
)
def test_a_link_to_standard_output_is_standard_output(tmp_path, line):
    bareperf("record", "-c", 1000, "true", cwd=tmp_path)
    (tmp_path / "out").symlink_to("/proc/self/fd/1")
    (tmp_path / "log").write_text("before")
    shell(tmp_path, line.format("-") + " > plain")
    shell(tmp_path, line.format("out") + " >> log")
    assert (tmp_path / "log").read_bytes() == b"before" + (tmp_path / "plain").read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["bareperf.data", "log", "out", "plain"]
    assert (tmp_path / "out").is_symlink()


@pytest.mark.parametrize("target, status", [("/dev/null", 0), ("/proc/self/fd/1", 2)])
def test_a_second_machine_makes_no_file_beside_what_is_no_file(tmp_path, target, status):
    (tmp_path / "out").symlink_to(target)
    once = shlex.join(map(str, qemu("split")))
    twice = ["sh", "-c", f"{once}; {once}; true"]
    bareperf("record", "--vm", "-o", "out", "--", *twice, cwd=tmp_path, status=status)
    assert os.listdir(tmp_path) == ["out"]


def test_closed_standard_descriptors_are_not_taken_for_other_files(tmp_path):
    shell(tmp_path, "check --update -b counts true <&-")
    shell(tmp_path, "check -b counts true <&- 2>&-")
    shell(tmp_path, "record true <&- >&- 2>&-")
    assert info(tmp_path / "bareperf.data")["complete"]
    for line in "check -b counts --json true", "record -o - true", "info", "--version":
        assert "Bad file descriptor" in shell(tmp_path, f"{line} >&-", status=2).stderr


def test_advice_names_no_option_that_the_command_lacks(tmp_path):
    line = "check --update -b counts --junit absent/file true"
    assert "(choose another file)" in shell(tmp_path, line, status=2).stderr
