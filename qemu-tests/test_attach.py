"""Attaching to the reference kernel under `bareperf vm`."""

import signal

import pytest
from harness import LIBDIR, bareperf, compile_program, folded, info
from measuring import (
    Vm,
    children,
    counts,
    is_running,
    share,
    start,
    stat_rows,
    wait_for,
    wait_for_samples,
)


@pytest.fixture
def vm(tmp_path):
    with Vm(tmp_path, "--smp", 4) as machine:
        yield machine


def spinners(vm):
    pid = vm.launch("spinners 8")
    wait_for(lambda: len(set(vm.threads(pid).values())) == 8)
    return pid, vm.threads(pid)


def test_every_thread_of_a_running_process_is_counted_and_named(vm, tmp_path):
    pid, threads = spinners(vm)
    attach = ["--target", vm.link, "--duration", 0.2, "-e", "instructions:u"]
    rows = stat_rows(*attach, "-p", pid, "--per-thread")
    assert {row[0] for row in rows} == {f"{name}-{tid}" for tid, name in threads.items()}
    assert all(int(row[1]) > 1e6 for row in rows)
    assert sum(int(row[1]) for row in rows) == pytest.approx(0.2e9, rel=0.05)

    chosen = sorted(threads)[2:4]
    rows = stat_rows(*attach, "-t", ",".join(map(str, chosen)), "--per-thread")
    assert {row[0] for row in rows} == {f"{threads[tid]}-{tid}" for tid in chosen}

    bareperf("record", *attach, "-p", pid, "-o", tmp_path / "data")
    assert set(folded(tmp_path / "data")) == {f"{name};spin" for name in threads.values()}


def test_all_cpus_names_tasks_and_the_kernel(vm, tmp_path):
    vm.launch("syscalls 1000000000")
    bareperf("record", "--target", vm.link, "-a", "--duration", 0.05, "-o", tmp_path / "data")
    stacks = folded(tmp_path / "data")
    assert share(stacks, "^syscalls;") > 90 and share(stacks, "unknown") == 0


def test_the_end_of_the_last_task_ends_the_measurement(vm):
    pid = vm.launch("steady")
    process = start("stat", "--target", vm.link, "-p", pid, "-I", 10, "-x,", "-e", "instructions")
    process.stderr.readline()
    vm.type(f"kill {pid}")
    process.communicate()
    assert process.returncode == 0


def test_a_program_is_sent_to_a_running_target(vm, tmp_path):
    program = compile_program(
        tmp_path, "hello", '#include <stdio.h>\nint main(){puts("hi");return 7;}'
    )
    assert counts("--target", vm.link, "-e", "instructions", "--", program, status=7)[
        "instructions"
    ]
    vm.expect("hi\n")


def test_a_refusal_leaves_the_target_as_it_was(vm):
    pid = vm.launch("steady")
    before = vm.type("ps").count("\n")
    for options, message in [
        (["-p", f"{pid},4242"], "no task 4242"),
        (["-t", 4242, "--", "true"], "no task 4242"),
        (["-C", 4], "no CPU 4"),
        (["-e", "{" + ",".join(["branches"] * 7) + "}", "--", "true"], "does not fit"),
    ]:
        assert message in bareperf("stat", "--target", vm.link, *options, status=2).stderr
    wait_for(lambda: vm.type("ps").count("\n") == before)
    assert counts("--target", vm.link, "-p", pid, "--duration", 0.01, "-e", "branches")["branches"]


def test_one_host_at_a_time_and_a_killed_one_blocks_nobody(vm, tmp_path):
    vm.launch("steady")
    data = tmp_path / "data"
    first = start("record", "--target", vm.link, "-o", data)
    wait_for(data.exists)
    assert "in use" in bareperf("stat", "--target", vm.link, status=2).stderr
    first.kill()
    first.communicate()

    data.unlink()
    second = start("record", "--target", vm.link, "-o", data)
    wait_for_samples(data)
    second.send_signal(signal.SIGINT)
    second.communicate()
    assert second.returncode == 0 and info(data)["complete"]


def test_a_target_that_goes_away_leaves_what_was_sampled(vm, tmp_path):
    vm.launch("steady")
    data = tmp_path / "data"
    process = start("record", "--target", vm.link, "-o", data)
    wait_for_samples(data)
    (qemu,) = children(vm.process)
    vm.process.kill()
    assert "no heartbeat" in process.communicate()[1] and process.returncode == 3
    assert share(folded(data), "steady_loop") > 90 and not is_running(qemu)


@pytest.mark.parametrize("memory", [[], ["-m", 200], ["-m", "size=4.5G,slots=1,maxmem=8G"]])
def test_a_users_own_qemu_command_can_be_attached_to(tmp_path, memory):
    qemu = ["qemu-system-x86_64", "-display", "none", "-serial", "stdio", *memory]
    boot = ["-kernel", LIBDIR / "kernel.boot", "-append", "shell"]
    modules = ["-initrd", ",".join(f"{name} {name}" for name in ("sh", "split"))]
    command = ["env", "-C", LIBDIR / "workloads", *qemu, *boot, *modules]
    with Vm(tmp_path, "--", *command) as vm:
        total = counts("--target", vm.link, "-e", "instructions:u", "--duration", 0.01, "-a")
        assert total["instructions:u"] < 10000
        vm.launch("split 100000")
        total = counts("--target", vm.link, "-e", "instructions:u", "--duration", 0.01, "-a")
        assert total["instructions:u"] == pytest.approx(1e7, rel=0.15)


def test_exit_ends_the_machine():
    assert "forktree" in bareperf("vm", input="ls\nexit\n").stdout
