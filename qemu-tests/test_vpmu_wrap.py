"""bareperf vm -- COMMAND finds the user's QEMU, keeps its arguments, and leaves none behind."""

import shutil
import signal

import pytest
from harness import LIBDIR, bareperf
from measuring import is_running, start, wait_for

QEMU = "qemu-system-x86_64"
IDLE = ["-nodefaults", "-display", "none", "-m", "16"]
SELFTEST = [*IDLE, "-device", "isa-debug-exit,iobase=0xf4", "-kernel", LIBDIR / "vpmu-selftest.elf"]
# The guest reaches its exit only on the virtual PMU: without it, RDPMC is an invalid opcode.
RAN = 0x43


def words(arguments):
    return " ".join(f"'{argument}'" for argument in arguments)


def test_qemu_is_found_under_make_and_kvm_is_left_out(tmp_path):
    log = tmp_path / 'a "b", c'
    line = words([*SELFTEST, "-enable-kvm", "-cpu", "host", "-debugcon", f"file:{log}"])
    (tmp_path / "Makefile").write_text(f"run:\n\t@{QEMU} {line}; echo status $$?\n")
    done = bareperf("vm", "--", "make", "-s", "run", cwd=tmp_path)

    assert done.stdout == f"status {RAN}\n"
    assert done.stderr.count("left out -enable-kvm, -cpu host") == 1
    assert b"64-bit loop" in log.read_bytes()


def test_qemu_by_its_path_is_wrapped_when_it_is_the_command():
    bareperf("vm", "--", shutil.which(QEMU), "-cpu", "max", *SELFTEST, status=RAN)


def test_a_command_that_passes_the_wrapper_by_is_told_where_it_is():
    message = bareperf("vm", "--", "sh", "-c", f"{shutil.which(QEMU)} -version", status=2).stderr
    wrapper = LIBDIR / "bin" / QEMU

    assert str(wrapper) in message
    bareperf("vm", "--", "sh", "-c", words([wrapper, "-cpu", "max", *SELFTEST]), status=RAN)


def test_queries_pass_untouched():
    script = f"{QEMU} -accel help && {QEMU} {words(['-cpu', 'max', *SELFTEST])}"
    assert "tcg" in bareperf("vm", "--", "sh", "-c", script, status=RAN).stdout


@pytest.mark.parametrize(
    "arguments, named",
    [
        (["--", "no-such-command"], "no-such-command"),
        (["--cpu-model", "zen44", "--", "true"], "zen4"),
        (["--model-set", "l1d.szie=1K", "--", "true"], "l1d.size"),
        (["--model-set", "l1d.size=48K", "--", "true"], "l1d.ways=8"),
        (["--model-set", "l2.ways=0", "--", "true"], "from 1 to"),
        (["--pmu-fault", "skids", "--", "true"], "late-nmi"),
        (["--pmu-fault", "skid=x", "--", "true"], "'x'"),
        (["--smp", "2", "--", "true"], "--smp"),
        (["--qemu", "/no/qemu", "--", QEMU], "/no/qemu"),
    ],
)
def test_bad_input_gets_one_line(arguments, named):
    message = bareperf("vm", *arguments, status=2).stderr
    assert named in message and message.count("\n") == 1


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_qemu_outlives_bareperf(tmp_path, ending):
    pid_file = tmp_path / "pid"
    script = f"{QEMU} {words(IDLE)} -pidfile {pid_file} & wait"
    process = start("vm", "--realtime", "--", "sh", "-c", script)
    pid = int(wait_for(lambda: pid_file.exists() and pid_file.read_text()))

    process.send_signal(ending)
    wait_for(lambda: not is_running(pid))
    process.communicate()


def test_nor_does_one_that_has_made_itself_a_daemon(tmp_path):
    pid_file = tmp_path / "pid"
    command = [QEMU, *IDLE, "-daemonize", "-pidfile", pid_file]
    process = start(
        "vm", "--realtime", "--", "sh", "-c", f"{words(command)} && echo up >{tmp_path}/up"
    )
    wait_for((tmp_path / "up").exists)
    pid = int(pid_file.read_text())

    process.kill()
    wait_for(lambda: not is_running(pid))
    process.communicate()


def test_a_timeout_ends_the_command():
    done = bareperf("vm", "--realtime", "--timeout", "0.5", "--", QEMU, *IDLE, status=3)
    assert "--timeout" in done.stderr
