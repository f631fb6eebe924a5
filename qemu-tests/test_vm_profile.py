"""Profiles and counts of a kernel that has no bareperf in it."""

import json
import re
import struct
import subprocess

import pytest
from guests import GUEST, KERNEL, ROUNDS, UNIT, count_of, known, qemu, record, stat
from harness import ROOT, bareperf, compile_program, folded, info
from measuring import PATIENCE, counts, share
from snippets import assemble, boot

# Of sector.S, from a release that kept no code.
OLD_RECORDING = ROOT / "qemu-tests/formats/1-outside.data"
PLAY = "kernel;start;guest_main;play"


@pytest.mark.parametrize("target", ["x86_64", "i386"])
def test_a_known_split_is_sampled_with_no_option_but_vm(tmp_path, target):
    _, stacks = record(tmp_path, "-g", "-F", "200000", command=qemu("split", target=target))
    assert share(stacks, f"^{PLAY};split;one_part;known$") == pytest.approx(25, abs=1)
    assert share(stacks, f"^{PLAY};split;three_parts;known$") == pytest.approx(75, abs=1)


def test_inside_counts_a_function_exactly_while_the_timer_interrupts_it():
    events = "instructions,branches"
    counted = stat("-e", events, "--inside", "known", command=qemu("split"))
    assert counted["instructions"] == ROUNDS * (known(1) + known(3))
    assert counted["branches"] == ROUNDS * (4 * UNIT + 2)


def test_the_timer_did_interrupt_it(tmp_path):
    _, stacks = record(tmp_path, "--exact", command=qemu("split"))
    assert count_of(stacks, ";known;timer_entry") > 100


def test_inside_leaves_out_the_task_that_it_yields_to(tmp_path):
    _, stacks = record(tmp_path, "--exact", "--inside", "first_task", command=qemu("tasks"))
    assert count_of(stacks, ";known") == ROUNDS * known(1)
    assert not [path for path in stacks if "second_task" in path or "timer" in path]


def test_chains_are_right_across_task_switches(tmp_path):
    _, stacks = record(tmp_path, "--exact", command=qemu("tasks"))
    assert stacks[f"{PLAY};tasks;first_task;yield_and_work;known"] == ROUNDS * known(1)
    assert stacks["kernel;second_task;yield_and_work;known"] == (ROUNDS - 1) * known(3)


def test_chains_are_right_across_interrupts_tail_calls_recursion_and_longjmp(tmp_path):
    _, stacks = record(tmp_path, "--exact", command=qemu("shapes"))
    shapes = f"{PLAY};shapes"
    assert {path: n for path, n in stacks.items() if path.endswith(";known")} == {
        f"{shapes};three_parts;known": known(3),
        f"{shapes};three_parts;known;timer_entry;work_once;in_handler;known": known(1),
        f"{shapes};one_part;known": known(1),
        f"{shapes};{'recurse;' * 4}one_part;known": known(1),
        f"{shapes};{'recurse;' * 601}one_part;known": known(1),
        f"{shapes};catcher;after_jump;known": known(1),
    }


def test_programs_at_one_address_get_their_own_names(tmp_path):
    modules = f"{GUEST}/alpha,{GUEST}/beta"
    _, stacks = record(tmp_path, "--exact", command=qemu("programs", "-initrd", modules))
    assert stacks["alpha;start;alpha_work"] == 2 * 1_000_000 + 2
    assert stacks["beta;start;beta_work"] == 2 * 3_000_000 + 2


def test_a_program_that_was_not_given_borrows_no_names(tmp_path):
    command = qemu("programs", "-initrd", f"{GUEST}/alpha,{GUEST}/beta")
    images = ["--image", KERNEL, "--image", GUEST / "alpha"]
    _, stacks = record(tmp_path, "--exact", *images, command=command)
    assert count_of(stacks, ";alpha_work") == 2 * 1_000_000 + 2
    assert stacks["[unknown];[unknown];[unknown]"] == 2 * 3_000_000 + 2


def test_exact_adds_up_to_what_stat_counts(tmp_path):
    for event in "instructions", "branches", "cycles", "L1-icache-load-misses":
        _, stacks = record(tmp_path, "--exact", "-e", event, command=qemu("shapes"))
        assert sum(stacks.values()) == stat("-e", event, command=qemu("shapes"))[event]


def test_a_fixed_period_gives_the_count_over_the_period(tmp_path):
    choice = ["-e", "instructions", "-c", "1000", "--inside", "known"]
    _, stacks = record(tmp_path, *choice, command=qemu("split"))
    assert stacks == {"kernel;known": ROUNDS * (known(1) + known(3)) // 1000}


def test_what_follows_a_burst_is_not_charged_for_it(tmp_path):
    # The guest reads its own path, which would so change where the samples fall.
    command, shares = qemu("bursts", kernel=KERNEL.name), []
    for frequency in range(360_000, 420_000, 10_000):
        record(tmp_path, "-e", "branches", "-F", frequency, command=command, cwd=KERNEL.parent)
        report = bareperf("report", "--sort", "sym", tmp_path / "vm.data").stdout
        shares.append(float(re.search(r"([\d.]+)% .* sparse", report)[1]))
    assert sum(shares) / len(shares) == pytest.approx(1, abs=0.04)


def test_ibs_tells_the_two_instructions_of_the_loop_apart(tmp_path):
    record(tmp_path, "-e", "ibs_op/cnt_ctl=1/", "-c", "4096", command=qemu("split"))
    dump = bareperf("script", "-D", tmp_path / "vm.data").stdout
    taken = dump.count("OpBrnTaken 1")
    assert taken / info(tmp_path / "vm.data")["samples"] == pytest.approx(0.5, abs=0.05)


def test_time_halted_is_idle(tmp_path):
    _, stacks = record(tmp_path, "--duration", "0.05", "-F", "100000", command=qemu("doze"))
    assert share(stacks, "known") == pytest.approx(20, abs=1.5)
    assert share(stacks, r"\[idle\]") == pytest.approx(80, abs=1.5)
    clocks = stat("-e", "cpu-clock,task-clock", "--duration", "0.1", command=qemu("doze"))
    assert clocks == {"cpu-clock": pytest.approx(100), "task-clock": pytest.approx(20, abs=0.5)}


def test_a_loop_that_polls_is_idle_when_it_is_named(tmp_path):
    choice = ["--duration", "0.05", "-F", "100000", "--idle", "await_tick"]
    _, stacks = record(tmp_path, *choice, command=qemu("poll"))
    assert share(stacks, r"\[idle\]") == pytest.approx(80, abs=1.5)


def test_firmware_is_left_out_unless_it_is_asked_for(tmp_path):
    _, stacks = record(tmp_path, command=qemu("split"))
    assert share(stacks, "unknown") == 0
    _, stacks = record(tmp_path, "--from", "reset", command=qemu("split"))
    assert share(stacks, "unknown") > 0 < share(stacks, "known$")


def test_firmware_is_no_caller_of_the_kernel_wherever_measuring_begins(tmp_path):
    _, whole = record(tmp_path, "--exact", command=qemu("split"))
    _, later = record(tmp_path, "--exact", "--from", "split", command=qemu("split"))
    assert later and set(later) <= set(whole)


def test_a_run_repeats_byte_for_byte_with_rdrand_and_two_cpus(tmp_path):
    recordings = set()
    for _ in range(3):
        record(tmp_path, "--exact", command=qemu("random", "-cpu", "max", "-smp", "2"))
        recordings.add((tmp_path / "vm.data").read_bytes())
    assert len(recordings) == 1


def test_the_guest_keeps_its_cpuid_and_its_shift(tmp_path):
    done, _ = record(tmp_path, command=qemu("vendor", "-cpu", "Nehalem"))
    assert done.stdout == "GenuineIntel"
    choice = ["-e", "task-clock", "--inside", "known"]
    counted = stat(*choice, command=qemu("split", "-icount", "shift=3"))
    assert counted["task-clock"] == pytest.approx(8e-6 * ROUNDS * (known(1) + known(3)), abs=0.01)


def test_another_build_gets_a_warning_and_gives_no_names(tmp_path):
    for scene, end in ("split", []), ("forever", ["--duration", "0.2"]):
        done, stacks = record(tmp_path, "--image", GUEST / "rebuilt.elf", *end, command=qemu(scene))
        assert "rebuilt.elf does not match" in done.stderr
        assert {path.split(";")[-1] for path in stacks} <= {"[unknown]", "[idle]"}
        assert sum(stacks.values()) > 50


def objcopy(*args):
    subprocess.run(["objcopy", *map(str, args)], check=True)


def test_a_stripped_kernel_is_named_later(tmp_path):
    objcopy("--strip-all", KERNEL, tmp_path / "stripped")
    _, stacks = record(tmp_path, command=qemu("split", kernel=tmp_path / "stripped"))
    assert share(stacks, ";known$") == 0
    assert share(folded(tmp_path / "vm.data", "--image", KERNEL), ";known$") > 95


def test_an_image_that_is_given_later_must_match_the_code_that_ran(tmp_path):
    record(tmp_path, "--exact", "--image", GUEST / "alpha", command=qemu("split"))
    path = tmp_path / "vm.data"
    objcopy("--change-addresses", "0xc0000000", KERNEL, tmp_path / "moved")
    for right in KERNEL, tmp_path / "moved", symbol_file("nm -n", tmp_path / "System.map"):
        stacks = folded(path, "--image", right)
        assert count_of(stacks, ";play;split;three_parts;known") == ROUNDS * known(3)
        assert "does not match" not in bareperf("report", "--image", right, path).stderr
    listing = subprocess.run(["nm", "-n", GUEST / "rebuilt.elf"], capture_output=True).stdout
    (tmp_path / "System.map").write_bytes(listing)
    for wrong in GUEST / "rebuilt.elf", f"{GUEST}/rebuilt.elf@0x100000", tmp_path / "System.map":
        assert "does not match" in bareperf("report", "--image", wrong, path).stderr
        frames = {frame for chain in folded(path, "--image", wrong) for frame in chain.split(";")}
        assert frames == {"kernel", "[unknown]"}


def test_programs_at_one_address_are_told_apart_later(tmp_path):
    command = qemu("programs", "-initrd", f"{GUEST}/alpha,{GUEST}/beta")
    record(tmp_path, "--exact", "--image", KERNEL, command=command)
    stacks = folded(tmp_path / "vm.data", "--image", GUEST / "alpha")
    assert count_of(stacks, ";alpha_work") == 2 * 1_000_000 + 2
    images = ["--image", KERNEL, "--image", GUEST / "alpha", "--image", GUEST / "beta"]
    assert count_of(folded(tmp_path / "vm.data", *images), ";beta_work") == 2 * 3_000_000 + 2
    assert bareperf("report", *images, tmp_path / "vm.data").stderr == ""


def test_a_kernel_is_found_at_another_address_than_it_was_linked_at(tmp_path):
    # Far off, and so near that the two places overlap.
    for shift in "0xc0000000", "0x1000":
        objcopy("--change-addresses", shift, KERNEL, tmp_path / "moved")
        choice = ["--exact", "--image", tmp_path / "moved", "--inside", "one_part"]
        _, stacks = record(tmp_path, *choice, command=qemu("split"))
        assert stacks[f"{PLAY};split;one_part;known"] == ROUNDS * known(1)


def symbol_file(kind, path):
    if kind == "debug":
        objcopy("--only-keep-debug", KERNEL, path)
    elif kind == "pe":
        objcopy("-O", "pei-i386", "--image-base", "0xff000", "-R", ".comment", KERNEL, path)
    else:
        text = subprocess.run(["nm", *kind.split()[1:], KERNEL], capture_output=True).stdout
        path.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n").rstrip())
    return path


@pytest.mark.parametrize("kind", ["debug", "pe", "nm -n", "nm -S"])
def test_symbols_come_from_other_kinds_of_file(tmp_path, kind):
    image = symbol_file(kind, tmp_path / "symbols")
    _, stacks = record(tmp_path, "--exact", "--image", image, command=qemu("split"))
    assert stacks[f"{PLAY};split;three_parts;known"] == ROUNDS * known(3)


def test_the_map_of_another_build_gives_no_names(tmp_path):
    listing = subprocess.run(["nm", "-n", GUEST / "rebuilt.elf"], capture_output=True).stdout
    (tmp_path / "System.map").write_bytes(listing)
    done, stacks = record(tmp_path, "--image", tmp_path / "System.map", command=qemu("split"))
    assert "System.map does not match" in done.stderr
    assert {path.split(";")[-1] for path in stacks} <= {"[unknown]", "[idle]"}


@pytest.mark.parametrize(
    "symbol, name",
    [
        ("_ZN6kernel2mm8one_partEj", "one_part"),
        ("_ZN6kernel2mm8one_part17h0123456789abcdefE", "mm::one_part"),
        ("one_part.constprop.0", "one_part"),
        ("_ZN2mm8one_partIiEEvv", "one_part"),
        ("_ZN2mm8one_partIiEEvv", "one_part<int>"),
        ("_RNvMNtCs1_1k2mmNtNtCs1_1k2mm4Heap8one_part", "Heap::one_part"),
        ("_ZN30_$LT$k..Heap$u20$as$u20$Al$GT$8one_part17h0123456789abcdefE", "Al::one_part"),
    ],
)
def test_a_function_is_chosen_by_its_plain_name(tmp_path, symbol, name):
    objcopy("--redefine-sym", f"one_part={symbol}", KERNEL, tmp_path / "renamed")
    choice = ["--exact", "--image", tmp_path / "renamed", "--inside", name]
    _, stacks = record(tmp_path, *choice, command=qemu("split"))
    assert count_of(stacks, ";known") == ROUNDS * known(1)


@pytest.mark.parametrize(
    "first, second, name, status",
    [
        ("_ZN2mm4partIiEEvv", "_ZN2mm4partIlEEvv", "part", 0),
        ("_ZN2mm4part17h0123456789abcdefE", "_ZN2mm4part17hfedcba9876543210E", "mm::part", 0),
        ("_ZN4HeapD0Ev", "_ZN4HeapD2Ev", "~Heap", 0),
        ("_Z4parti", "_Z4partl", "part", 2),
    ],
)
def test_instances_are_one_function_and_overloads_are_not(tmp_path, first, second, name, status):
    renames = [f"--redefine-sym=one_part={first}", f"--redefine-sym=three_parts={second}"]
    objcopy(*renames, KERNEL, tmp_path / "renamed")
    choice = ["--exact", "--image", tmp_path / "renamed", "--inside", name]
    _, stacks = record(tmp_path, *choice, command=qemu("split"), status=status)
    assert count_of(stacks, ";known") == (0 if status else ROUNDS * (known(1) + known(3)))


def test_a_list_of_symbols_is_placed_by_its_address(tmp_path):
    objcopy("--change-addresses", "0x12000", KERNEL, tmp_path / "moved")
    listing = subprocess.run(["nm", "-n", tmp_path / "moved"], capture_output=True).stdout
    (tmp_path / "map").write_bytes(listing)
    lowest = int(re.search(rb"(\w+) [tT] ", listing)[1], 16) - 0x12000
    choice = ["--exact", "--image", f"{tmp_path}/map@{lowest:#x}"]
    _, stacks = record(tmp_path, *choice, command=qemu("split"))
    assert stacks[f"{PLAY};split;three_parts;known"] == ROUNDS * known(3)


def test_files_with_spaces_commas_and_quotes_are_found_among_qemus_arguments(tmp_path):
    objcopy("--strip-all", KERNEL, tmp_path / "stripped")
    (tmp_path / 'a "b", c').write_bytes(KERNEL.read_bytes())
    (tmp_path / "d,e").write_bytes((GUEST / "alpha").read_bytes())
    loader = ["-device", 'loader,file=a "b",, c,force-raw=on,addr=0x4000000']
    command = qemu("programs", *loader, "-initrd", "d,,e it's", kernel="stripped")
    _, stacks = record(tmp_path, "--exact", command=command, cwd=tmp_path)
    assert stacks["d,e;start;alpha_work"] == 2 * 1_000_000 + 2
    assert count_of(stacks, ";run_programs") > 0


def test_a_recording_that_keeps_no_code_is_named_by_address_with_a_warning():
    done = bareperf("report", "--image", GUEST / "sector.elf", OLD_RECORDING)
    assert "count_down" in done.stdout and "holds no code to check sector.elf" in done.stderr


SPIN = """
__attribute__((noipa)) void spin(long n) { __asm__ volatile("1: dec %0; jnz 1b" : "+D"(n)); }
int main(void) { spin(500000); return 7; }
"""


def test_a_program_is_counted_exactly_and_keeps_its_status(tmp_path):
    program = compile_program(tmp_path, "spin", SPIN, "-fomit-frame-pointer")
    path = tmp_path / "exact.data"
    bareperf("record", "--exact", "-e", "instructions:u", "-o", path, "--", program, status=7)
    stacks = folded(path)
    assert count_of(stacks, ";main;spin") == 2 * 500_000 + 1
    core = counts("-e", "instructions:u", "--", program, status=7)
    assert sum(stacks.values()) == core["instructions:u"]
    bareperf("record", "--exact", "-o", path, "--", program, status=7)
    assert not [chain for chain in folded(path) if "[unknown]" in chain]
    assert "each counted" in bareperf("report", path).stdout
    assert json.loads(bareperf("info", "--json", path).stdout)["repeatable"]


def test_top_shows_the_guest():
    done = bareperf("top", "--vm", "--stdio", "--duration", "0.2", "--", *qemu("forever"))
    assert re.search(r"(100|99\.\d+).*guest\.elf.*known", done.stdout)


def test_a_pe_file_with_only_dwarf_gives_names_and_lines(tmp_path):
    whole = bytearray(symbol_file("pe", tmp_path / "pe").read_bytes())
    # With no symbols, the strings that hold the sections' names start where the table did.
    at = struct.unpack_from("<I", whole, 0x3C)[0] + 12
    table, count = struct.unpack_from("<II", whole, at)
    struct.pack_into("<II", whole, at, table + 18 * count, 0)
    (tmp_path / "pe").write_bytes(whole)
    _, stacks = record(tmp_path, "--exact", "--image", tmp_path / "pe", command=qemu("split"))
    assert count_of(stacks, ";split;one_part") > 0
    lines = bareperf("report", "--sort", "srcline", "-g", "none", tmp_path / "vm.data").stdout
    assert "scenes.c:" in lines


# FXSAVE is one of the instructions for which QEMU calls a helper.
FIRST_TOUCH_BY_A_HELPER = """
    kernel
    movl $0x83, 0x10000
    movl $0x400083, 0x10004
    start_paging
    call save
    power_off
save:
    fxsave 0x400000
    ret
"""


def test_the_full_model_lets_a_helper_mark_a_page_as_accessed(tmp_path):
    command = boot(assemble(tmp_path, "helper", FIRST_TOUCH_BY_A_HELPER))
    choice = ["-e", "instructions,cycles", "--inside", "save", "--timeout", PATIENCE]
    assert stat(*choice, command=command)["instructions"] == 2
