"""`probe`, on each CPU model and each fault of the virtual PMU."""

import json
import re

import pytest
from harness import PUBLIC_DATA, ROOT, bareperf
from measuring import counts

# General counters, and whether there is IBS fetch and op, as the vendors describe each CPU.
MODELS = {
    "barcelona": (4, True, True),
    "k10": (4, True, True),
    "griffin": (4, False, False),
    "llano": (4, True, True),
    "bobcat": (4, True, True),
    "bulldozer": (6, True, True),
    "excavator": (6, True, True),
    "jaguar": (4, True, True),
    "zen1": (6, False, False),
    "dhyana": (6, False, False),
    "zen2": (6, True, True),
    "zen3": (6, False, True),
    "zen4": (6, True, True),
    "zen5": (6, True, True),
    "core2": (2, False, False),
    "nehalem": (4, False, False),
    "sandybridge": (4, False, False),
    "haswell": (4, False, False),
    "skylake": (4, False, False),
    "goldmont": (4, False, False),
    "icelake": (8, False, False),
    "alderlake": (6, False, False),
    "arrowlake": (8, False, False),
}
DUMPS = {
    "amd-10h-thuban": "k10",
    "amd-15h-bulldozer": "bulldozer",
    "amd-15h-carrizo": "excavator",
    "amd-17h-zen1": "zen1",
    "amd-17h-zen2": "zen2",
    "amd-19h-zen4": "zen4",
    "amd-1ah-zen5": "zen5",
    "hygon-18h-dhyana": "dhyana",
    "intel-alderlake-hybrid": "alderlake",
    "intel-skylake": "skylake",
}


def probe(*options, status=0):
    return json.loads(bareperf("probe", "--json", *options, status=status).stdout)


def offers(report):
    return report["counters"], report["ibs_fetch"], report["ibs_op"]


def test_every_shipped_model_is_tested():
    assert {path.stem for path in (ROOT / "boards/cpus").glob("*.cpu")} == set(MODELS)


@pytest.mark.parametrize("model", MODELS)
def test_probe_passes_on_each_model_and_finds_what_it_has(model):
    report = probe("--cpu-model", model)
    assert report["passed"] and offers(report) == MODELS[model]
    assert report["hybrid"] == (model in ("alderlake", "arrowlake"))


@pytest.mark.parametrize("dump", DUMPS)
def test_probe_passes_on_each_public_dump(dump):
    path = PUBLIC_DATA / "cpuid" / f"{dump}.txt"
    if not path.exists():
        pytest.skip(f"{path} is absent")
    report = probe("--cpu-model", path)
    assert report["passed"] and offers(report) == MODELS[DUMPS[dump]]


def test_probe_says_why_ibs_is_absent_and_which_errata_apply():
    assert "firmware" in probe("--cpu-model", "zen1")["tests"]["ibs_op"]["reason"]
    assert "erratum    420" in bareperf("probe", "--cpu-model", "k10").stdout


@pytest.mark.parametrize("model", ["bulldozer", "icelake"])
def test_a_saved_model_imitates_the_machine(tmp_path, model):
    first = probe("--cpu-model", model, "--save", tmp_path / "saved.cpu")
    again = probe("--cpu-model", tmp_path / "saved.cpu")
    for key in "vendor family model counters fixed_counters ibs_capabilities errata".split():
        assert again[key] == first[key]


def test_a_saved_model_has_the_machines_caches_and_latencies(tmp_path):
    machine = ["--cpu-model", "zen4", "--model-set", "memory.latency=123"]
    text = bareperf("probe", *machine, "--save", "-", cwd=tmp_path).stdout
    assert not list(tmp_path.iterdir())
    assert {"l1d.size=32K", "l1d.ways=8", "dtlb.size=72", "memory.latency=123"} <= set(text.split())
    (tmp_path / "saved.cpu").write_text(text)
    work = ["-e", "cycles:u,L1-dcache-load-misses:u", "chase"]
    assert counts("--cpu-model", tmp_path / "saved.cpu", *work) == counts(*machine, *work)


def test_an_unknown_amd_family_works_from_its_feature_bits(tmp_path):
    text = (ROOT / "boards/cpus/zen5.cpu").read_text().replace("00b40f40", "01400f00")
    (tmp_path / "future.cpu").write_text(text)
    report = probe("--cpu-model", tmp_path / "future.cpu")
    assert report["family"] == 0xF + 0x14 and offers(report) == (6, True, True)


@pytest.mark.parametrize(
    "fault, line",
    [
        ("stuck-counter=2", "counter 2  FAILED  stays at zero"),
        ("slow-counter=5", "counter 5  FAILED  runs far too slowly"),
        ("msr-gp=0xc0010203", "counter 1  FAILED  a register raises #GP"),
        ("msr-gp=0xc0011037", "ibs_op     FAILED  a register raises #GP"),
        ("msr-gp=0xc0000300", "FAILED: a global register"),
        ("msr-gp", "FAILED: no counter works"),
    ],
)
def test_probe_fails_and_names_a_fault_that_breaks_counting(fault, line):
    assert line in bareperf("probe", "--pmu-fault", fault, status=1).stdout
    assert not probe("--pmu-fault", fault, status=1)["passed"]


def test_a_held_counter_is_absent_and_no_failure():
    report = probe("--pmu-fault", "held-counter=0")
    assert report["counters"] == 5 and "firmware" in report["tests"]["counter 0"]["reason"]


@pytest.mark.parametrize("fault", ["skid", "late-nmi", "nmi-after-stop"])
@pytest.mark.parametrize("model", ["zen4", "skylake"])
def test_probe_passes_when_nmis_are_only_late(model, fault):
    assert probe("--cpu-model", model, "--pmu-fault", fault)["passed"]


@pytest.mark.parametrize("text", ["root:x:0:0", "CPUID 00000000: 0-1-2-3", "[cpuid]\n1=zz"])
def test_a_malformed_model_gets_one_line(tmp_path, text):
    (tmp_path / "bad.cpu").write_text(text)
    lines = bareperf("probe", "--cpu-model", tmp_path / "bad.cpu", status=2).stderr.splitlines()
    assert len(lines) == 1 and "CPU model" in lines[0]


@pytest.mark.parametrize("last", ["00000001", "80000001"])
def test_a_cut_dump_is_not_taken_for_a_poorer_cpu(tmp_path, last):
    leaves = re.findall(r"(?m)^([0-9a-f]{8})=(.*)", (ROOT / "boards/cpus/zen4.cpu").read_text())
    lines = [f"CPUID {leaf}: {values}\n" for leaf, values in leaves if leaf <= last]
    (tmp_path / "dump").write_text("".join(lines))
    assert "cut short" in bareperf("probe", "--cpu-model", tmp_path / "dump", status=2).stderr
