"""When a measurement from outside begins and ends, and what bad input and bad guests get."""

import os
import select
import shlex
import shutil
import signal
import subprocess

import pytest
from guests import GUEST, KERNEL, POWERED_OFF, ROUNDS, count_of, known, qemu, record
from harness import LIBDIR, bareperf, folded, info
from measuring import PATIENCE, children, columns, is_running, start, wait_for, wait_for_samples
from snippets import assemble, boot

WHOLE_SPLIT = ROUNDS * (known(1) + known(3))


def test_from_and_until_bound_the_count(tmp_path):
    choice = ["--exact", "--from", "three_parts", "--until", "finished"]
    done, stacks = record(tmp_path, *choice, command=qemu("forever"))
    assert count_of(stacks, ";known") == WHOLE_SPLIT - known(1)
    assert count_of(stacks, ";finished") == 0


def test_from_and_until_one_function_is_one_round(tmp_path):
    choice = ["--exact", "--from", "one_part", "--until", "one_part"]
    _, stacks = record(tmp_path, *choice, command=qemu("forever"))
    assert count_of(stacks, ";known") == known(1) + known(3)


def test_duration_is_the_guests_time_from_the_start(tmp_path):
    record(tmp_path, "--duration", "0.1", "-c", "100000", command=qemu("forever"))
    assert info(tmp_path / "vm.data")["samples"] == pytest.approx(1000, abs=1)


def test_intervals_add_up():
    choice = ["-x,", "-e", "instructions", "-I", "10", "--duration", "0.05"]
    rows = columns(bareperf("stat", "--vm", *choice, "--", *qemu("forever")).stderr)
    assert [float(row[1]) for row in rows if len(row) > 3][:4] == pytest.approx([1e7] * 4, rel=1e-3)


def test_typed_input_is_measured_between_two_texts(tmp_path):
    (tmp_path / "typed").write_bytes(b"\xef\xbb\xbfone\r\nlast\r\nnever\r\n")
    texts = ["--from-output", "$ ", "--until-output", "last done"]
    choice = ["--exact", "--input", tmp_path / "typed", *texts]
    done, stacks = record(tmp_path, *choice, command=qemu("shell"))
    assert done.stdout.startswith("$ one done\n$ last done")
    assert count_of(stacks, ";known") == 2 * known(2)


def test_the_guest_keeps_its_standard_input(tmp_path):
    done, _ = record(tmp_path, "--until-output", "done", command=qemu("shell"), input="hello\n")
    assert done.stdout.startswith("$ hello done")


def test_a_guest_at_a_terminal_keeps_the_hosts_pace_unless_an_end_is_chosen(tmp_path):
    ours, guests = os.openpty()
    for choice, cause in ([], "it kept the host's pace"), (["--until", "finished"], None):
        record(tmp_path, *choice, command=qemu("split"), stdin=guests)
        assert info(tmp_path / "vm.data")["unrepeatable"] == cause
    os.close(ours)
    os.close(guests)


@pytest.mark.parametrize(
    "scene, more, choice, cause",
    [
        ("triple", [], [], "triple fault"),
        ("triple", ["-no-reboot"], [], "triple fault"),
        ("reboot", [], [], "rebooted"),
        ("halt", [], [], "interrupts off"),
        (
            "halt",
            [],
            ["--inside", "split", "--until-output", "unheard"],
            "'unheard' was not reached",
        ),
        ("forever", [], ["--fail-output", "finished"], "printed 'finished'"),
        ("split", [], ["--until-output", "unheard"], "never printed"),
    ],
)
def test_a_guest_that_fails_leaves_all_its_counts(tmp_path, scene, more, choice, cause):
    done, stacks = record(tmp_path, "--exact", *choice, command=qemu(scene, *more), status=3)
    assert cause in done.stderr
    assert count_of(stacks, ";known") == WHOLE_SPLIT
    assert info(tmp_path / "vm.data")["complete"]


def test_the_counts_of_a_guest_that_halts_for_good_are_whole_and_end_there():
    choice = ["-x,", "-e", "cpu-clock,task-clock"]
    text = bareperf("stat", "--vm", *choice, "--", *qemu("halt"), status=3).stderr
    clock, work = (float(row[0]) for row in columns(text) if row[0][0].isdigit())
    assert clock == work == pytest.approx(WHOLE_SPLIT / 1e6, abs=0.1)
    assert "was lost" not in text


def test_exact_counts_that_are_written_in_parts_add_up(tmp_path):
    _, stacks = record(tmp_path, "--exact", "--duration", "0.25", command=qemu("forever"))
    assert sum(stacks.values()) == pytest.approx(250_000_000, abs=2)


@pytest.mark.parametrize("text", ["fini", "finished\n"])
def test_a_message_starts_on_a_line_of_its_own(tmp_path, text):
    process, _ = running(tmp_path, "--until-output", text, stderr=subprocess.STDOUT)
    assert process.communicate()[0].startswith(f"{text.strip()}\nbareperf: ")


def test_a_halt_or_a_reboot_can_be_the_ordinary_end(tmp_path):
    record(tmp_path, "--duration", "0.5", command=qemu("halt"))
    record(tmp_path, "--inside", "split", command=qemu("halt"))
    record(tmp_path, command=qemu("reboot", "-no-reboot"))


def test_timeout_counts_as_a_hang(tmp_path):
    done, _ = record(tmp_path, "--timeout", "1", command=qemu("forever"), status=3)
    assert "raise --timeout" in done.stderr


def test_the_commands_status_decides_only_when_it_is_asked_to(tmp_path):
    assert f"status {POWERED_OFF}" in record(tmp_path, command=qemu("split"))[0].stderr
    record(tmp_path, "--success-status", POWERED_OFF, "--until", "finished", command=qemu("split"))
    done, _ = record(tmp_path, "--success-status", "33", command=qemu("split"), status=3)
    assert "not with --success-status 33" in done.stderr


def test_make_is_said_to_hide_qemus_status(tmp_path):
    (tmp_path / "Makefile").write_text(f"run:\n\t{shlex.join(map(str, qemu('split')))}\n")
    make = ["make", "-C", tmp_path, "run"]
    done, _ = record(tmp_path, "--success-status", POWERED_OFF, command=make, status=3)
    assert "make gives 2 for any status" in done.stderr
    assert "proves nothing" in record(tmp_path, "--success-status", 2, command=make)[0].stderr


def running(tmp_path, *choice, **options):
    path = tmp_path / "vm.data"
    process = start("record", "--vm", "-o", path, *choice, "--", *qemu("forever"), **options)
    return process, path


@pytest.mark.parametrize("whom", ["group", "bareperf"])
def test_ctrl_c_ends_cleanly(tmp_path, whom):
    process, path = running(tmp_path, start_new_session=True)
    wait_for_samples(path)
    [machine] = children(process)
    (os.killpg if whom == "group" else os.kill)(process.pid, signal.SIGINT)
    process.communicate()
    assert process.returncode == 0 and info(path)["complete"] and not is_running(machine)


@pytest.mark.parametrize("choice", [[], ["--exact"]])
def test_a_killed_qemu_leaves_a_readable_recording(tmp_path, choice):
    process, path = running(tmp_path, *choice)
    wait_for_samples(path)
    os.kill(children(process)[0], signal.SIGKILL)
    assert "killed" in process.communicate()[1]
    assert process.returncode == 3 and count_of(folded(path), ";known") > 0


@pytest.mark.parametrize("way", ["signal", "fifo"])
def test_paused_waits_for_the_word(tmp_path, way):
    fifo = tmp_path / "control"
    process, path = running(tmp_path, "--paused", "--duration", "0.01", "--control", fifo)
    # Each line takes the guest longer than the duration.
    assert [process.stdout.readline() for _ in range(3)] == ["finished\n"] * 3
    assert info(path)["samples"] == 0
    if way == "signal":
        process.send_signal(signal.SIGUSR1)
    else:
        fifo.write_text("enable\n")
    process.communicate()
    assert process.returncode == 0 and not fifo.exists()
    assert info(path)["samples"] == pytest.approx(40, abs=3)


def test_qemu_is_found_under_make_which_builds_the_image_first(tmp_path):
    folder = tmp_path / "it's a, b"
    folder.mkdir()
    run = shlex.join(qemu("split", "-enable-kvm", "-cpu", "host", kernel="my, kernel")[1:])
    rules = f"QEMU = qemu-system-i386\nrun:\n\tcp {KERNEL} 'my, kernel'\n\t-$(QEMU) {run}\n"
    (folder / "Makefile").write_text(rules)
    stable = f"QEMU={LIBDIR}/bin/qemu-system-x86_64"
    for image, variable in (["--image", folder / "my, kernel"], []), ([], [stable]):
        command = ["make", "-C", folder, "run", *variable]
        done, stacks = record(tmp_path, "--exact", *image, command=command)
        assert count_of(stacks, ";known") == WHOLE_SPLIT
        assert "left out -enable-kvm, -cpu host" in done.stderr


@pytest.mark.parametrize("between", [";", "&"])
def test_each_machine_gets_a_recording(tmp_path, between):
    script = f"{shlex.join(qemu('split'))} {between} {shlex.join(qemu('tasks'))}; wait"
    _, first = record(tmp_path, "--exact", command=["sh", "-c", script])
    both = [count_of(stacks, ";known") for stacks in (first, folded(tmp_path / "vm.data.2"))]
    assert sorted(both) == [WHOLE_SPLIT - known(3), WHOLE_SPLIT]


def test_a_qemu_that_fails_shows_its_own_message(tmp_path):
    done, _ = record(tmp_path, command=qemu("split", "-device", "no-such"), status=2)
    assert "'no-such' is not a valid device" in done.stderr
    assert not (tmp_path / "vm.data").exists()


def test_a_command_with_no_qemu_is_told_of_the_wrapper(tmp_path):
    real = shutil.which("qemu-system-x86_64")
    done, _ = record(tmp_path, command=["sh", "-c", f"{real} -version"], status=2)
    assert f"{LIBDIR}/bin/qemu-system-x86_64" in done.stderr


PROGRAMS = ["--image", KERNEL, "--image", GUEST / "alpha"]


@pytest.mark.parametrize(
    "choice, cause",
    [
        (["--inside", "one_prat"], "did you mean one_part?"),
        (["--from", "is_not_there"], "inlined"),
        ([*PROGRAMS, "--until", "start"], "ambiguous: start at guest.elf:0x"),
        (["--image", "missing.elf"], "cannot open missing.elf"),
        (["--input", "missing.txt"], "--input missing.txt"),
        (["--until-output", ""], "needs a text"),
        (["-e", "page-faults"], "only to the guest's kernel"),
        (["--exact", "-c", "5"], "has no -c"),
        (["--smp", "2"], "conflicts with --vm"),
        (["--target", "mem:x"], "--target cannot"),
    ],
)
def test_bad_input_is_refused_before_boot(tmp_path, choice, cause):
    done, _ = record(tmp_path, *choice, command=qemu("split"), status=2)
    assert cause in done.stderr and len(done.stderr.splitlines()) == 1
    assert done.stdout == "" and not (tmp_path / "vm.data").exists()


def test_an_image_settles_an_ambiguous_name(tmp_path):
    _, stacks = record(tmp_path, *PROGRAMS, "--from", "guest.elf:start", command=qemu("split"))
    assert count_of(stacks, ";known") > 0


@pytest.mark.parametrize("option", ["--from", "--inside"])
def test_a_function_that_never_ran_is_an_error_afterwards(tmp_path, option):
    done, _ = record(tmp_path, option, "never_called", command=qemu("split"), status=2)
    assert f"{option} never_called never ran" in done.stderr


def test_a_guest_that_exits_before_its_end_has_failed_unless_its_status_says_otherwise(tmp_path):
    done, _ = record(tmp_path, "--until", "never_called", command=qemu("split"), status=3)
    assert f"never ran: the guest ended QEMU first, with status {POWERED_OFF}" in done.stderr
    choice = ["--until", "never_called", "--success-status", POWERED_OFF]
    assert "inlined" in record(tmp_path, *choice, command=qemu("split"), status=2)[0].stderr


def test_qemu_does_not_outlive_a_killed_bareperf(tmp_path):
    process, path = running(tmp_path)
    wait_for_samples(path)
    [machine] = children(process)
    process.kill()
    process.communicate()
    wait_for(lambda: not is_running(machine))


@pytest.mark.slow
def test_a_boot_menu_that_polls_a_timer_gets_the_way_out(tmp_path):
    menu = assemble(tmp_path, "menu", "kernel\n1: .rept 8\nin $0x40, %al\n.endr\njmp 1b")
    with start("stat", "--vm", "--image", GUEST / "alpha", "--", *boot(menu)) as process:
        try:
            assert select.select([process.stderr], [], [], PATIENCE)[0]
            assert "add -icount shift=7" in process.stderr.readline()
        finally:
            process.kill()
