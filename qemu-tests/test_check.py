"""bareperf check, for one program or kernel."""

import os
import shlex
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from gating import FINISHED_STATUS, ROUNDS, boot, build_kernel, build_program, check, loop_cost
from gating import verdicts
from harness import BAREPERF
from measuring import start

ONE_MORE = f"+{ROUNDS:,}  hot  ({loop_cost(1):,} to {loop_cost(2):,})"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Three builds of a program and of a kernel, and a baseline of the middle one of each."""
    folder = tmp_path_factory.mktemp("check")
    made = SimpleNamespace(baseline=folder / "program.baseline", vm=folder / "kernel.baseline")
    made.faster, made.same, made.slower = (build_program(folder, f"p{n}", n) for n in range(3))
    made.kernel, made.slower_kernel = (build_kernel(folder, f"k{n}", n) for n in (1, 2))
    made.panics = build_kernel(folder, "panics", 1, panic=True)
    check(made.baseline, "--update", "--", made.same)
    check(made.vm, "--update", "--vm", "--inside", "work", "--", *boot(made.kernel))
    return made


@pytest.fixture
def baseline(made, tmp_path):
    return shutil.copy(made.baseline, tmp_path / "copy.baseline")


def count(verdict, event="instructions", name=None):
    return next(c for c in verdict["counts"] if (c["event"], c["name"]) == (event, name))


def test_the_baseline_has_each_functions_count_and_no_path(made):
    lines = made.baseline.read_text().splitlines()
    functions = [line.split(" = ")[0] for line in lines if line.startswith("function ")]
    assert functions == sorted(functions)
    own = dict(zip(functions, (int(line.split()[-1]) for line in lines if line.startswith("fun"))))
    assert f"total instructions = {sum(own.values())}" in lines
    assert own["function instructions hot"] == loop_cost(1)
    assert own["function instructions steady"] == loop_cost(0)
    settings = {line.split()[1] for line in lines if line.startswith("setting ")}
    assert {"cpu-model", "cpus", "model-version", "qemu", "compiler"} <= settings
    assert not any("/" in line for line in lines)


def test_name_folder_locale_and_debug_information_change_no_byte(made, tmp_path):
    name = "a much longer name, for the same program"
    build_program(tmp_path, name, 1, "-g3")
    environment = {**os.environ, "LC_ALL": "de_DE.UTF-8", "PADDING": "x" * 1000}
    done = check("again", "--update", "--", f"./{name}", cwd=tmp_path, env=environment)
    assert (tmp_path / "again").read_bytes() == made.baseline.read_bytes()
    assert done.stdout.count("I am program\n") == 1


def test_an_unchanged_program_passes_with_no_margin(made):
    verdict = verdicts(made.baseline, "--limit", "instructions=0%", "--", made.same)["main"]
    assert (verdict["verdict"], verdict["notes"]) == ("passed", [])
    assert count(verdict)["count"] == count(verdict)["baseline"]
    assert (count(verdict, "cycles")["verdict"], count(verdict, "cycles")["modelled"]) == (
        "shown",
        True,
    )


def test_one_more_instruction_in_a_loop_fails_and_names_the_function(made):
    lines = check(made.baseline, "--", made.slower, status=1).stdout.splitlines()
    first = lines.index("Functions that grew, by their own instructions:") + 1
    assert lines[first].strip() == ONE_MORE


def test_an_improvement_passes_and_suggests_an_update(made):
    assert "1 improved. Keep the gain with --update" in check(made.baseline, made.faster).stdout


@pytest.mark.parametrize("name, status", [("steady", 0), ("hot", 1), ("outer", 1)])
def test_a_functions_limit_takes_in_what_it_calls(made, name, status):
    limits = ["--limit", "50%", "--limit", f"instructions@{name}=20%"]
    check(made.baseline, *limits, "--", made.slower, status=status)


def test_a_modelled_event_gates_only_if_a_limit_names_it(made):
    check(made.baseline, "--limit", "50%", "--", made.slower)
    check(made.baseline, "--limit", "50%", "--limit", "cycles=1%", "--", made.slower, status=1)


def test_a_region_has_its_own_limit(made, tmp_path):
    name = "a = [b] # c@d"
    limits = ["-e", "instructions:u", "--limit", "50%", "--limit", f"instructions:u@{name}=1%"]
    check(tmp_path / "b", "--update", *limits, "--", made.same, "mark", name)
    verdict = verdicts(tmp_path / "b", *limits, "--", made.slower, "mark", name, status=1)["main"]
    region = count(verdict, "instructions:u", name)
    assert (region["kind"], region["count"] - region["baseline"]) == ("region", ROUNDS)
    assert loop_cost(1) < region["baseline"] < loop_cost(1) + 100


@pytest.mark.parametrize("flags, options", [(["-s"], []), ([], ["--inside", "hot"])])
def test_regions_are_found_where_no_mark_is_seen_by_name(tmp_path, flags, options):
    run = ["-e", "instructions:u", *options, build_program(tmp_path, "p", 1, *flags), "mark", "r"]
    region = count(verdicts(tmp_path / "b", "--update", *run)["main"], "instructions:u", "r")
    assert loop_cost(1) < region["count"] < loop_cost(1) + 100


def test_each_run_reads_its_input_from_the_start(made, tmp_path):
    (tmp_path / "input").write_text("abc")
    with open(tmp_path / "input") as redirected:
        check(tmp_path / "b", "--update", "--", made.same, "read", stdin=redirected)
    assert f" {4 * loop_cost(0)}\n" in (tmp_path / "b").read_text()
    check(tmp_path / "b", "--stdin", tmp_path / "input", "--", made.same, "read")


def test_a_pipe_serves_every_run_however_slowly_it_fills(made, tmp_path):
    (tmp_path / "input").write_text("abc")
    check(tmp_path / "file", "--update", "--stdin", tmp_path / "input", made.same, "read")
    with subprocess.Popen(
        "printf a; sleep 1; printf bc", shell=True, stdout=subprocess.PIPE
    ) as slow:
        check(tmp_path / "pipe", "--update", made.same, "read", stdin=slow.stdout)
    assert (tmp_path / "pipe").read_text() == (tmp_path / "file").read_text()
    check(tmp_path / "file", "--stdin", "/dev/stdin", made.same, "read", input="abc")
    check(tmp_path / "file", made.same, "read", input="abcd", status=1)


def test_a_pipe_is_left_alone_unless_the_program_reads(made, baseline):
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as pipe, open(writer, "wb", buffering=0) as script:
        script.write(b"the rest of a script")
        assert "pipe" not in check(baseline, made.same, stdin=pipe).stderr
        assert pipe.read(99) == b"the rest of a script"
        command = ["check", "--baseline", baseline, made.same, "read"]
        with start(*command, stdin=pipe) as process:
            assert "waits for its standard input" in process.stderr.readline()
            script.close()


def test_other_arguments_and_tools_are_noted_and_still_compared(made, baseline):
    text = baseline.read_text().replace("setting qemu = ", "setting qemu = 0.")
    baseline.write_text(text.replace("setting compiler = ", "setting compiler = old "))
    other = ["--limit", "1%", "--model-set", "memory.latency=999", "--", made.same, "more"]
    notes = verdicts(baseline, *other)["main"]["notes"]
    assert {note.split()[2] for note in notes} == {"arguments", "compiler", "geometry", "qemu"}


@pytest.mark.parametrize(
    "options, message",
    [
        (["--smp", 2], "cpus is '2', and was '1'"),
        (["--cpu-model", "skylake"], "give the same --cpu-model"),
        (["--inside", "hot"], "measured is 'a program, inside hot'"),
        (["--model-set", "memory.latency=9", "-l", "cycles=9%"], "modelled counts cannot be"),
        (["--name", "other"], "has no benchmark [other]"),
        (["-e", "branches"], "the baseline has no count of branches"),
        (["--limit", "instructions@hott=1%"], "matches nothing that ran (did you mean hot?)"),
        (["--limit", "instuctions=1%"], "did you mean instructions?"),
        (["--limit", "instructions=1"], "does not end in a percentage"),
        (["-e", "page-faults"], "page-faults"),
        (["-e", "cycles"], "nothing would gate"),
        (["--vm"], "must prove that it finished"),
    ],
)
def test_what_cannot_be_compared_gets_no_verdict(made, options, message):
    assert message in check(made.baseline, *options, "--", made.same, status=2).stderr


@pytest.mark.parametrize(
    "arguments, limit, message",
    [(["dive"], "main", "nest too deeply"), (["mark", "r", "open"], "r", "never ended")],
)
def test_a_count_that_would_be_too_low_is_refused(made, tmp_path, arguments, limit, message):
    options = ["--update", "--limit", f"instructions@{limit}=1%", "--", made.same, *arguments]
    assert message in check(tmp_path / "b", *options, status=2).stderr


@pytest.mark.parametrize(
    "what, message", [("fail", "status 7"), ("crash", "invalid opcode"), ("hang", "hung after")]
)
@pytest.mark.parametrize("update", [[], ["--update"]])
def test_a_bad_run_is_no_improvement_and_updates_nothing(made, baseline, what, message, update):
    timeout = ["--timeout", 1] if what == "hang" else []
    assert message in check(baseline, *update, *timeout, made.same, what, status=3).stderr
    assert baseline.read_bytes() == made.baseline.read_bytes()
    assert list(baseline.parent.iterdir()) == [baseline]


@pytest.mark.parametrize("options", [[], ["-e", "instructions:u", "--inside", "hot"]])
def test_as_many_children_must_crash_as_for_the_baseline(made, tmp_path, options):
    baseline, run = tmp_path / "b", [*options, "--limit", "50%", made.same, "bury"]
    assert "2 of its tasks died" in check(baseline, "--update", *run, 2).stdout
    check(baseline, *run, 2)
    for deaths in 0, 3:
        message = f"{deaths} of its tasks died of a fault, against 2"
        assert message in check(baseline, *run, deaths, status=3).stderr
    baseline.write_text(baseline.read_text().replace("setting faults = 2\n", ""))
    assert "does not say how many" in check(baseline, *run, 2).stdout


def test_a_signal_ends_an_update_and_keeps_the_baseline(made, baseline):
    command = [BAREPERF, "check", "--baseline", baseline, "--update", made.same, "hang"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert baseline.read_bytes() == made.baseline.read_bytes()


def test_an_update_keeps_other_benchmarks_and_a_link(made, baseline, tmp_path):
    (tmp_path / "link").symlink_to(baseline)
    check(tmp_path / "link", "--update", "--name", "other", "--", made.faster)
    assert (tmp_path / "link").is_symlink()
    assert baseline.read_text().startswith(
        made.baseline.read_text().removesuffix("end\n") + "[other]"
    )


def test_no_other_file_is_overwritten(made, baseline, tmp_path):
    (tmp_path / "notes").write_text("mine\n")
    assert "left alone" in check(tmp_path / "notes", "--update", made.same, status=2).stderr
    assert "would overwrite" in check(baseline, "--junit", baseline, made.same, status=2).stderr
    assert (tmp_path / "notes").read_text() == "mine\n"
    assert baseline.read_bytes() == made.baseline.read_bytes()


def test_a_missing_baseline_fails_and_leaves_no_stale_report(made, tmp_path):
    (tmp_path / "junit.xml").write_text("all was well")
    done = check(tmp_path / "none", "--junit", tmp_path / "junit.xml", made.same, status=2)
    assert "there is no baseline" in done.stderr
    assert 'errors="1"' in (tmp_path / "junit.xml").read_text()


def test_a_kernels_function_is_gated_to_the_instruction(made):
    inside = ["--vm", "--inside", "work", "--"]
    total = count(verdicts(made.vm, *inside, *boot(made.kernel))["main"])
    assert total["count"] == total["baseline"] == 3 + loop_cost(1) + loop_cost(0)
    assert ONE_MORE in check(made.vm, *inside, *boot(made.slower_kernel), status=1).stdout


@pytest.mark.parametrize(
    "proof, message",
    [
        (["--inside", "work"], "--inside work had not returned"),
        (["--until", "finished"], "finished never ran"),
        (["--until-output", "!"], "never printed"),
        (["--success-status", FINISHED_STATUS], "ended with status 3"),
    ],
)
def test_a_kernel_that_panics_early_is_no_improvement(made, tmp_path, proof, message):
    done = check(tmp_path / "b", "--update", "--vm", *proof, "--", *boot(made.panics), status=None)
    assert done.returncode in (2, 3) and message in done.stderr
    assert not (tmp_path / "b").exists()


def test_a_panic_between_two_calls_is_no_improvement(made, tmp_path):
    inside = ["--vm", "--inside", "hot", "--"]
    check(tmp_path / "b", "--update", *inside, *boot(build_kernel(tmp_path, "twice", 1, calls=2)))
    assert "setting calls = 2\n" in (tmp_path / "b").read_text()
    done = check(tmp_path / "b", *inside, *boot(made.panics), status=3)
    assert "after 1 of the baseline's 2 calls" in done.stderr


def test_a_panic_that_make_hides_is_no_improvement(made, tmp_path):
    def run(kernel, *options, status=0):
        (tmp_path / "Makefile").write_text(f"run:\n\t{shlex.join(map(str, boot(kernel)))}\n")
        command = ["--vm", "--success-status", 2, "--", "make", "-C", tmp_path, "run"]
        return check(tmp_path / "b", *options, *command, status=status)

    run(made.kernel, "--update")
    run(made.kernel)
    assert "QEMU itself did not end with status 1" in run(made.panics, status=3).stderr


def test_a_gate_that_counts_nothing_is_refused(made, tmp_path):
    run = ["-e", "instructions:u,cycles", "--vm", "--inside", "work", "--", *boot(made.kernel)]
    assert "is zero" in check(tmp_path / "b", "--update", *run, status=2).stderr


def test_an_update_refuses_a_limit_tighter_than_the_spread_and_names_the_device(made, tmp_path):
    """Each run boots the other of two kernels, as if the network had changed its course."""
    shutil.copy(made.kernel, tmp_path / "a")
    shutil.copy(made.slower_kernel, tmp_path / "b")
    script = ["sh", "-c", 'mv a c; mv b a; mv c b; exec "$@"', "sh", *boot("a")]
    run = [
        "--update",
        "--vm",
        "--until",
        "finished",
        "--",
        *script,
        "-netdev",
        "hubport,id=n,hubid=0",
    ]
    message = check("baseline", "--limit", "19%", *run, cwd=tmp_path, status=2).stderr
    assert "limit of 19% is too tight" in message and "-netdev hubport" in message
    check("baseline", "--limit", "21%", *run, cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("vm", [False, True])
def test_fifty_runs_pass_with_no_margin_on_a_loaded_host(made, tmp_path, vm):
    def run(number):
        folder = tmp_path / ("f" * (number + 1))
        folder.mkdir()
        name = "./" + "n" * (number + 1)
        shutil.copy(made.kernel if vm else made.same, folder / name)
        target = ["--vm", "--inside", "work", "--", *boot(name)] if vm else [name]
        limits = ["--limit", "instructions=0%", "--limit", "cycles=0%"]
        return verdicts(made.vm if vm else made.baseline, *limits, *target, cwd=folder)["main"]

    with ThreadPoolExecutor(3 * os.cpu_count()) as pool:
        assert [verdict["verdict"] for verdict in pool.map(run, range(50))] == ["passed"] * 50
