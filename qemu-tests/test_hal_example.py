"""The example kernel, built from the library alone, has three quarters of its work in heavy()."""

import json
import subprocess

import pytest
from harness import BAREPERF, BUILD, bareperf, folded, info

QEMU = ["qemu-system-i386", "-nodefaults", "-display", "none", "-no-reboot", "-m", "32M"]
AGENT = BUILD / "example" / "agent.elf"


def share(paths, ending):
    return sum(count for path, count in paths.items() if path.endswith(ending)) / sum(
        paths.values()
    )


@pytest.mark.parametrize("model", ["zen4", "k10", "skylake"])
@pytest.mark.parametrize("build", ["console", "smallest"])
def test_a_port_with_no_agent_is_read_from_its_console(tmp_path, build, model):
    image = BUILD / "example" / f"{build}.elf"
    log, data = tmp_path / "console.log", tmp_path / "example.data"
    bareperf("vm", "--cpu-model", model, "--", *QEMU, "-serial", f"file:{log}", "-kernel", image)
    bareperf("pull", "--target", f"log:{log}", "--image", image, "-o", data)

    # 50 laps of 200,000 rounds of two instructions, and a little for each NMI.
    facts = info(data)
    assert facts["complete"] and facts["lost"] == 0
    assert facts["samples"] == pytest.approx(20_000_000 / 10007, rel=0.04)
    assert share(folded(data), "heavy") == pytest.approx(0.75, abs=0.015)


@pytest.fixture
def target(tmp_path):
    """The example with the agent, running under `bareperf vm`."""
    ram = tmp_path / "ram"
    ram.write_bytes(bytes(32 << 20))
    backend = f"memory-backend-file,id=ram,size=32M,mem-path={ram},share=on"
    machine = [*QEMU, "-object", backend, "-machine", "memory-backend=ram", "-kernel", AGENT]
    with subprocess.Popen([BAREPERF, "vm", "--", *machine], stdin=subprocess.DEVNULL) as process:
        try:
            while b"bareperf control" not in ram.read_bytes()[: 4 << 20]:
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.05)
            yield f"mem:{ram}"
        finally:
            process.terminate()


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
