"""Where outputs go: through links, to open descriptors, and never over an input."""

import os
import shlex
import shutil
import subprocess

import pytest
from guests import qemu
from harness import BAREPERF, ROOT, bareperf, compile_program, info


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


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    program = compile_program(folder, "a", "int main(void) { return 0; }")
    bareperf("record", "-c", 1000, "-o", "a.data", "./a", cwd=folder)
    (folder / "link").symlink_to("a")
    os.link(program, folder / "text.old")
    (folder / "a.map").write_bytes(subprocess.check_output(["nm", program]))
    shutil.copy(ROOT / "boards/cpus/zen4.cpu", folder / "model")
    for name in "text", "run.sh":
        (folder / name).write_text("exit\n")
    return folder


@pytest.mark.parametrize(
    "line",
    [
        "stat -o a ./a",
        "stat --append -o link ./a",
        "record -o ./a ./link",
        "record -o text ./text.old",
        "record -o a --image . true",
        "stat -o a.map --image a.map@1000 true",
        "stat -o model --cpu-model ./model true",
        "stat -o text true < text",
        "stat -o run.sh --qemu ./run.sh true",
        "stat -o text --input text --vm -- true",
        "stat -o absent --control ./absent --vm -- true",
        "stat -o run.sh --vm -- sh run.sh",
        "record -o text --vm -- qemu-system-x86_64 -drive file=text,format=raw",
        "record -o text --target mem:text",
        "pull log:text -o text",
        "pull text -o text",
        "probe --cpu-model model --save model",
        "export a.data -o a",
        "export - -o a.data < a.data",
        "diff a.data a.data --html a",
    ],
)
def test_an_output_that_is_an_input_is_refused(inputs, line):
    before = {path: path.read_bytes() for path in inputs.iterdir()}
    assert "would be overwritten" in shell(inputs, line, status=2).stderr
    assert {path: path.read_bytes() for path in inputs.iterdir()} == before


@pytest.mark.parametrize("name", ["true", "zen4", "/dev/null"])
def test_an_output_may_have_the_name_of_what_is_built_in(tmp_path, name):
    for _ in range(2):
        shell(tmp_path, f"stat -o {name} --cpu-model zen4 true")


def test_a_log_that_the_command_names_is_no_input(tmp_path):
    command = shlex.quote(shlex.join(qemu("split", "-name", "log")) + " >> log")
    for _ in range(2):
        shell(tmp_path, f"stat --vm -x, -e instructions -o log --append -- sh -c {command}")
    assert (tmp_path / "log").read_text().count(",instructions,") == 2
