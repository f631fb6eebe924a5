"""The example kernel, built from the library alone, has three quarters of its work in heavy()."""

import json
import subprocess
from pathlib import Path

import pytest
from example_kernel import QEMU, build_with_no_id, console_log
from harness import BAREPERF, BUILD, bareperf, folded, info
from measuring import stat_rows

AGENT = BUILD / "example" / "agent.elf"


def share(paths, ending):
    return sum(count for path, count in paths.items() if path.endswith(ending)) / sum(
        paths.values()
    )


@pytest.mark.parametrize("model", ["zen4", "k10", "skylake"])
@pytest.mark.parametrize("build", ["console", "smallest"])
def test_a_port_with_no_agent_is_read_from_its_console(tmp_path, build, model):
    image = BUILD / "example" / f"{build}.elf"
    log, data = console_log(tmp_path, image, "--cpu-model", model), tmp_path / "example.data"
    bareperf("pull", "--target", f"log:{log}", "--image", image, "-o", data)

    # 50 laps of 200,000 rounds of two instructions, and a little for each NMI.
    facts = info(data)
    assert facts["complete"] and facts["lost"] == 0
    assert facts["samples"] == pytest.approx(20_000_000 / 10007, rel=0.04)
    assert share(folded(data), "heavy") == pytest.approx(0.75, abs=0.015)


@pytest.fixture
def target():
    """The link to the example with the agent, once that has booted under `bareperf vm`."""
    command = [BAREPERF, "vm", "--", *QEMU, "-kernel", AGENT]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as machine:
        try:
            link = next(line for line in machine.stderr if b"--target" in line).split()[-1].decode()
            while b"bareperf control" not in Path(link.removeprefix("mem:")).read_bytes():
                with pytest.raises(subprocess.TimeoutExpired):
                    machine.wait(0.1)
            yield link
        finally:
            machine.terminate()


@pytest.mark.parametrize("event", ["instructions", "ibs_op/cnt_ctl=1/"])
def test_a_port_with_the_agent_is_recorded_with_call_chains(tmp_path, target, event):
    data = tmp_path / "example.data"
    options = ["--image", AGENT, "-e", event, "-c", 10007, "-g", "--duration", 0.03, "-o", data]
    bareperf("record", "--target", target, *options)
    heavy = share(folded(data), "kernel_main;run_profiled;do_some_work;heavy")
    assert heavy == pytest.approx(0.75, abs=0.015)


def test_a_32_bit_port_answers_probe(target):
    report = json.loads(bareperf("probe", "--json", "--target", target).stdout)
    assert report["passed"] and report["counters"] == 6 and report["ibs_op"]


def test_what_a_port_lacks_is_refused_and_never_reads_as_zero(tmp_path, target):
    attach = ["--target", target, "--duration", 0.01]
    counted = {row[2]: row[0] for row in stat_rows(*attach, "-e", "task-clock,cs,faults")}
    assert float(counted.pop("task-clock")) > 0
    assert counted == {"cs": "<not supported>", "faults": "<not supported>"}
    for command, words in [
        (["stat", "-p", 3], "reports no tasks"),
        (["stat", "--per-thread"], "reports no tasks"),
        (["record", "-e", "faults"], "not reported by the target's kernel"),
    ]:
        assert words in bareperf(*command, *attach, cwd=tmp_path, status=2).stderr


def test_another_build_is_known_by_its_id_and_with_no_id_it_is_doubted(tmp_path):
    image, other = (BUILD / "example" / f"{name}.elf" for name in ("console", "smallest"))
    log, data = console_log(tmp_path, image), tmp_path / "data"
    assert "warning" not in bareperf("pull", log, "--image", image, "-o", data).stderr
    assert "no sampled image has" in bareperf("pull", log, "--image", other, "-o", data).stderr
    assert share(folded(data), "[unknown]") == 1

    log = console_log(tmp_path, build_with_no_id(tmp_path))
    assert "no build id from" in bareperf("pull", log, "--image", other, "-o", data).stderr
