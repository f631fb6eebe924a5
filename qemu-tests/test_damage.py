"""Reading when the file, the program or the output is not as it should be."""

import json
import subprocess

import pytest
from harness import BAREPERF, bareperf, compile_program, folded, info

SPIN = """
__attribute__((noipa)) void %s(void) { for (volatile int i = 0; i < 500000; i++) {} }
int main(void) { %s(); return 0; }
"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "whole.data"
    bareperf("record", "-g", "-e", "instructions", "-c", 5003, "-o", path, "--", "split", 100)
    return path


def spin(folder, name, *flags):
    return compile_program(folder, "spin", SPIN % (name, name), *flags)


def record(folder, program, *args):
    bareperf("record", "-g", "-e", "instructions", *args, "-o", folder / "s.data", "--", program)
    return folder / "s.data"


def top_line(recording, *args):
    done = bareperf("report", "--json", "--no-children", "--sort", "srcline", recording, *args)
    return json.loads(done.stdout)["events"][0]["rows"][0]["srcline"], done.stderr


def test_a_cut_recording_gives_most_of_its_samples_and_says_so(whole, tmp_path):
    cut = tmp_path / "cut.data"
    cut.write_bytes(whole.read_bytes()[: whole.stat().st_size * 3 // 4])
    assert info(whole)["complete"] and not info(cut)["complete"]
    assert info(cut)["samples"] >= 0.7 * info(whole)["samples"]
    done = bareperf("report", cut)
    assert "cut short" in done.stderr and "cut short" in done.stdout and "path_a" in done.stdout


def test_reading_goes_on_after_damage(whole, tmp_path):
    data = bytearray(whole.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 8] = b"garbage!"
    (tmp_path / "d.data").write_bytes(data)
    held = info(tmp_path / "d.data")
    assert not held["complete"] and held["damaged_bytes"] > 0
    assert held["last_sample_ns"] == info(whole)["last_sample_ns"]


def test_a_file_of_false_chunks_is_passed_quickly(whole, tmp_path):
    (tmp_path / "m.data").write_bytes(whole.read_bytes()[:2000] + b"\xb9" * 4_000_000)
    assert "cut short" in bareperf("info", tmp_path / "m.data", timeout=30).stderr


@pytest.mark.parametrize(
    "content, words",
    [(b"", "empty"), (b"\x7fELF" * 9, "neither"), (b"BAREPERF\x09\0\0\0", "format version 9")],
)
def test_what_is_no_recording_is_refused_in_one_line(tmp_path, content, words):
    (tmp_path / "x").write_bytes(content)
    done = bareperf("report", tmp_path / "x", status=2)
    assert words in done.stderr and done.stderr.count("\n") == 1


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_a_rebuilt_or_missing_program_is_named_and_its_symbols_still_serve(tmp_path, flags):
    recording = record(tmp_path, spin(tmp_path, "before", *flags))
    stacks = folded(recording)
    assert any(stack.endswith(";main;before") for stack in stacks)
    (tmp_path / "spin").rename(tmp_path / "kept")
    assert "spin is missing" in top_line(recording)[1]
    compile_program(tmp_path, "spin", "int main(void) { return 0; }", *flags)
    line, warnings = top_line(recording)
    assert line == "before" and "spin was rebuilt" in warnings
    assert folded(recording) == stacks
    assert top_line(recording, "--image", tmp_path / "kept") == ("spin.c:2", "")
    assert top_line(recording, "--image", tmp_path) == ("spin.c:2", "")


def test_a_stripped_program_is_named_from_its_debug_file(tmp_path):
    program, debug = spin(tmp_path, "hidden"), tmp_path / "spin.debug"
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", program], check=True)
    recording = record(tmp_path, program)
    assert not any("hidden" in stack for stack in folded(recording))
    assert any(stack.endswith(";main;hidden") for stack in folded(recording, "--image", debug))
    subprocess.run(["objcopy", f"--add-gnu-debuglink={debug}", program], check=True)
    assert top_line(recording)[0] == "spin.c:2"


def test_a_recording_can_come_through_a_pipe(whole):
    done = subprocess.run([BAREPERF, "script", "-"], input=whole.read_bytes(), capture_output=True)
    assert done.stdout.decode() == bareperf("script", whole).stdout


def test_a_closed_pipe_ends_the_command_quietly(whole):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([BAREPERF, "script", whole], **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_full_disk_is_an_error(whole):
    assert "No space left" in bareperf("export", whole, "-o", "/dev/full", status=2).stderr


def test_export_never_overwrites_its_input(whole):
    assert "being read" in bareperf("export", whole, "-o", whole, status=2).stderr
    assert info(whole)["complete"]
