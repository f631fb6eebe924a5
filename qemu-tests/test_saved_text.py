"""A console log and a System.map read the same, however they were saved."""

import subprocess

import pytest
from example_kernel import build_with_no_id, console_log
from harness import bareperf, folded
from measuring import share


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    kernel = build_with_no_id(folder)
    symbols = subprocess.check_output(["nm", kernel], text=True)
    return {"log": console_log(folder, kernel).read_text(), "map": symbols}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n\n"])
def test_any_line_end_gives_the_known_split(tmp_path, texts, line_end):
    for name, text in texts.items():
        (tmp_path / name).write_bytes(line_end.join(text.splitlines()).encode("utf-8-sig"))
    bareperf("pull", "log", cwd=tmp_path)
    stacks = folded(tmp_path / "bareperf.data", "--image", tmp_path / "map")
    assert share(stacks, "heavy$") == pytest.approx(75, abs=1.5)
