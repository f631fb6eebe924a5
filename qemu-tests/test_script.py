"""script's layout, its JSON, and names that must stay text."""

import json
import re

import pytest
from harness import bareperf, compile_program, folded, info
from perfdata import PerfData

TALKER = r"""
#include <bareperf.h>
int main(void) {
    bareperf_set_name("a;b\033[2J\n\"\377");
    bareperf_emit(7, "hello", 5);
    bareperf_emit(8, "\0\377", 2);
    bareperf_label_samples(9, "phase", 5);
    for (volatile int i = 0; i < 300000; i++) {}
    return 0;
}
"""
SHOWN_NAME = r'a;b\x1b[2J\x0a"\xff'


@pytest.fixture(scope="module")
def talker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("talker")
    program = compile_program(folder, "talker", TALKER)
    bareperf("record", "-g", "-e", "ibs_op//", "-c", 16000, "-o", folder / "t.data", "--", program)
    return folder / "t.data"


def objects(*args):
    return [json.loads(line) for line in bareperf("script", "--json", *args).stdout.splitlines()]


def test_samples_are_in_perfs_layout_and_in_time_order(tmp_path):
    path = tmp_path / "f.data"
    bareperf("record", "--smp", 4, "-g", "-e", "instructions", "-o", path, "--", "forktree")
    entries = bareperf("script", "--ns", path).stdout.split("\n\n")[:-1]
    times = []
    for entry in entries:
        head, *frames = entry.split("\n")
        times.append(
            float(re.fullmatch(r"\S+ +\d+ \[00[0-3]\] +(\d+\.\d{9}): +\d+ instructions: ", head)[1])
        )
        assert all(re.fullmatch(r"\t *[0-9a-f]+ \S+ \(.+\)", frame) for frame in frames)
    assert len(times) == info(path)["samples"] > 0 and times == sorted(times)


def test_fields_can_be_chosen(talker):
    lines = bareperf("script", "-G", "-F", "period,ip,sym", "-S", "main", talker).stdout
    assert re.search(r"^ +16000 .* [0-9a-f]{6} main$", lines, re.M)
    assert "unknown field 'nope'" in bareperf("script", "-F", "nope", talker, status=2).stderr


def test_payloads_are_printed_alone_and_on_samples(talker):
    text = bareperf("script", talker).stdout
    assert 'custom: tag=7 data="hello"' in text and "custom: tag=8 data=00ff" in text
    assert 'ibs_op//: tag=9 data="phase"' in text


def test_the_dump_shows_escapes_masks_and_ibs_fields(talker):
    text = bareperf("script", "-D", talker).stdout
    assert re.search(r"escape, mask 0x[0-9a-f]+:.* chain.* ibs-op", text)
    assert "MaxCnt 16000" in text and "PERF_RECORD_MMAP" in text


def test_json_has_the_ibs_fields_that_are_valid(talker):
    samples = [entry for entry in objects(talker) if entry["type"] == "sample"]
    assert len(samples) == info(talker)["samples"]
    for sample in samples:
        op = sample["ibs_op"]
        assert op["rip"] == sample["ip"] == sample["chain"][0]["ip"]
        assert ("address" in op) == op["address_valid"] and ("taken" in op) == op["branch"]


def test_a_tasks_name_stays_text_everywhere(talker):
    assert SHOWN_NAME in {entry["comm"] for entry in objects(talker)}
    assert SHOWN_NAME.replace(";", ":") in {stack.split(";")[0] for stack in folded(talker)}
    for command in ("script", "report"):
        text = bareperf(command, talker).stdout
        assert SHOWN_NAME in text and "\033" not in text


@pytest.mark.parametrize(
    "stretch, samples",
    [(",0.054476", 2), ("0.054476,0.054476", 2), (",0.054476000", 1), ("0.054477,", 1)],
)
def test_a_time_that_is_shown_selects_its_samples(tmp_path, stretch, samples):
    data = PerfData()
    for time in 54_476_000, 54_476_999, 54_477_000:
        data.sample([0x1000], time=time)
    path = data.write(tmp_path / "perf.data")
    assert len(bareperf("script", "-G", "--time", stretch, path).stdout.splitlines()) == samples
