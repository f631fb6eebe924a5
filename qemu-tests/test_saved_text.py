"""A console log and a System.map read the same, however they were saved."""

import subprocess

import pytest
from harness import BUILD, bareperf, folded
from measuring import share

KERNEL = BUILD / "example" / "console.elf"


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    log = tmp_path_factory.mktemp("saved") / "console.log"
    qemu = ["qemu-system-i386", "-nodefaults", "-display", "none", "-serial", f"file:{log}"]
    bareperf("vm", "--", *qemu, "-kernel", KERNEL)
    return {"log": log.read_text(), "map": subprocess.check_output(["nm", KERNEL], text=True)}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", " \n\n"])
def test_any_line_end_gives_the_known_split(tmp_path, texts, line_end):
    for name, text in texts.items():
        (tmp_path / name).write_bytes(line_end.join(text.splitlines()).encode("utf-8-sig"))
    bareperf("pull", "log", cwd=tmp_path)
    stacks = folded(tmp_path / "bareperf.data", "--image", tmp_path / "map")
    assert share(stacks, "heavy$") == pytest.approx(75, abs=1.5)
