"""Code gets its own image's names, however loaders and small kernels place and change it."""

import subprocess

import fetched
import pytest
from guests import BOARD, count_of, record, stat
from harness import LIBDIR, bareperf, compile_program, folded, info
from snippets import BOOT_SECTOR, assemble, boot, boot_disk, spin

# Takes so many instructions, and has enough bytes to be known by.
WORK = """
    mov $20000, %cx
1:  .irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    add $0x1111 * \\n, %bx
    xor $0x1010 * \\n + 1, %dx
    .endr
    dec %cx
    jnz 1b
    ret
"""
WORK_INSTRUCTIONS = 2 + 32 * 20000
# Reads the disk's next sectors to just behind itself.
SECTOR = """
    .code16
    .globl start
start:
    xor %ax, %ax
    mov %ax, %ds
    mov %ax, %es
    mov $0x0204, %ax
    mov $2, %cx
    xor %dh, %dh
    mov $0x7e00, %bx
    int $0x13
"""
SIGNATURE = ".org 510\n.word 0xaa55\n"


@pytest.fixture(params=[1, 1000], ids=["exact", "sampled"])
def profile(request, tmp_path):
    period = request.param

    def run(command, *images, expected):
        """Checks the instructions of the paths that end as `expected` says."""
        choice = ["--exact"] if period == 1 else ["-g", "-e", "instructions", "-c", period]
        choice += [word for image in images for word in ("--image", image)]
        done, stacks = record(tmp_path, *choice, command=command)
        assert "does not match" not in done.stderr
        for ending, count in expected.items():
            slack = 0 if period == 1 else 2 + count / period / 10
            assert count_of(stacks, ending) == pytest.approx(count / period, abs=slack), ending

    return run


def test_code_that_replaces_its_caller_has_its_own_names(tmp_path, profile):
    second = assemble(
        tmp_path, "second", f".code16\nstart: call work\npower_off\nwork: {WORK}", BOOT_SECTOR
    )
    # The routine that copies it is in the next page.
    source = f"""{SECTOR}
        call replace
        {SIGNATURE}
        .org 0x400
    replace:
        mov $second, %si
        mov $start, %di
        mov $0x400, %cx
        rep movsb
        jmp start
    second:
        .incbin "second.bin"
        .org 0xa00
    """
    first = assemble(tmp_path, "first", source, BOOT_SECTOR)
    profile(boot_disk(first), first, second, expected={"kernel;start;work": WORK_INSTRUCTIONS})


def test_two_stages_in_one_page_both_have_names(tmp_path, profile):
    second = assemble(tmp_path, "second", f".code16\nstart: ret\nlater: {WORK}", 0x7E00)
    source = f"{SECTOR}\ncall early\ncall 0x7e01\ncall early\npower_off\nearly: {WORK}{SIGNATURE}"
    first = assemble(tmp_path, "first", source, BOOT_SECTOR)
    with open(tmp_path / "first.bin", "ab") as disk:
        disk.write((tmp_path / "second.bin").read_bytes().ljust(4 * 512, b"\0"))
    expected = {";start;early": 2 * WORK_INSTRUCTIONS, ";start;later": WORK_INSTRUCTIONS}
    profile(boot_disk(first), first, second, expected=expected)


@pytest.mark.parametrize("address", [0, BOOT_SECTOR])
def test_a_sector_that_moves_itself_has_names(tmp_path, profile, address):
    source = f"""
        .code16
    start:
        xor %ax, %ax
        mov %ax, %ds
        mov %ax, %es
        mov $0x7c00, %si
        mov $0x600, %di
        mov $512, %cx
        rep movsb
        ljmp $0, $0x600 + 1f - start
    1:  call work
        power_off
    work: {WORK}{SIGNATURE}
    """
    sector = assemble(tmp_path, "sector", source, address)
    profile(boot_disk(sector), sector, expected={";start;work": WORK_INSTRUCTIONS})


def test_the_end_of_a_page_does_not_name_the_start_of_the_next(tmp_path, profile):
    loaded = assemble(tmp_path, "loaded", "start:\nspin 50000\nret", 0x101000)
    source = """
        kernel
        mov $blob, %esi
        mov $gone, %edi
        mov $16, %ecx
        rep movsb
        call gone
        call last
        call gone
        power_off
    blob:
        .incbin "loaded.bin"
        .org 0x1000 - 9
    last:
        spin 1000
        ret
    gone:
        .fill 16, 1, 0xcc
    """
    loader = assemble(tmp_path, "loader", source)
    profile(boot(loader), loader, loaded, expected={"kernel;start;start": 2 * spin(50000)})


# The call's last two bytes are in a page in which nothing else runs.
STRADDLING = """
    kernel
    jmp caller
work:
    spin 50000
    power_off
    .org 0x1000 - 3
caller:
    call work
"""


def test_a_call_that_ends_in_the_next_page_has_its_name(tmp_path, profile):
    kernel = assemble(tmp_path, "kernel", STRADDLING)
    profile(boot(kernel), expected={";caller;work": 1 + spin(50000)})


def test_so_it_has_when_the_image_is_given_later(tmp_path):
    kernel = assemble(tmp_path, "kernel", STRADDLING)
    (tmp_path / "other.nm").write_text("00900000 T elsewhere\n")
    choice = ["--exact", "--from", "reset", "--image", tmp_path / "other.nm"]
    record(tmp_path, *choice, command=boot(kernel))
    stacks = folded(tmp_path / "vm.data", "--image", kernel)
    assert count_of(stacks, ";caller;work") == 1 + spin(50000)


# The first 4 MiB appear again just above themselves, and main() runs in both places.
AT_TWO_ADDRESSES = """
    kernel
    movl $0x83, 0x10000
    movl $0x83, 0x10004
    start_paging
    call main
    call main + 0x400000
    power_off
    .org 0x1000
main:
    call work
    ret
    .org 0x1010
work:
    spin 50000
    ret
"""


@pytest.mark.slow
@pytest.mark.newer_qemu
def test_a_list_that_is_given_later_names_code_that_first_ran_elsewhere(tmp_path):
    """QEMU 7.2 would translate the code anew for the second address."""
    (tmp_path / "other.nm").write_text("00900000 T elsewhere\n")
    (tmp_path / "high.nm").write_text("00501000 T main\n00501010 T work\n00501020 T end\n")
    choice = ["--exact", "--from", "reset", "--image", tmp_path / "other.nm"]
    choice += ["--qemu", fetched.qemu(10)]
    record(tmp_path, *choice, command=boot(assemble(tmp_path, "kernel", AT_TWO_ADDRESSES)))
    stacks = folded(tmp_path / "vm.data", "--image", tmp_path / "high.nm")
    assert count_of(stacks, ";main;work") == spin(50000)


def test_variables_among_code_leave_it_its_names(tmp_path, profile):
    source = """
        kernel
        call main
        power_off
    work:
        spin 50000
        ret
    main:
        addl $2, cursor
        movb $15, colour
        call work
        ret
    cursor: .long 0xb80a0
    colour: .byte 7
    """
    kernel = assemble(tmp_path, "kernel", source)
    profile(boot(kernel), expected={"kernel;start;main;work": spin(50000)})


def test_short_routines_of_another_build_are_not_taken_for_variables(tmp_path):
    def build(name, first, second):
        start = f"kernel\ncall 2f\npower_off\nknown: {WORK}\n"
        return assemble(tmp_path, name, f"{start}2:{first}{second}")

    ran, other = "ran: spin 50000\nret\n", "other: .fill 8, 1, 0x90\nret\n"
    wrong = build("wrong", other, ran)
    choice = ["--exact", "--image", wrong]
    right = build("right", ran, other)
    subprocess.run(["strip", right], check=True)
    done, stacks = record(tmp_path, *choice, command=boot(right))
    assert count_of(stacks, ";other") == 0 and "wrong.elf does not match" in done.stderr


def test_one_shared_routine_does_not_match_another_kernel(tmp_path):
    routine = ".irp n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12\nadd $0x11111111 * \\n, %ebx\n"
    routine += "xor $0x10101010 * \\n + 1, %edx\n.endr\nret"
    other = assemble(tmp_path, "other", f"start: .fill 99, 1, 0xcc\nshared: {routine}", 0x400000)
    kernel = assemble(
        tmp_path, "kernel", f"kernel\ncall shared\npower_off\n.org 0x1200\nshared: {routine}"
    )
    (tmp_path / "other.nm").write_text("00900000 T elsewhere\n")
    choice = ["--exact", "--from", "reset", "--image", tmp_path / "other.nm"]
    record(tmp_path, *choice, command=boot(kernel))
    assert count_of(folded(tmp_path / "vm.data", "--image", kernel), ";shared") == 25
    assert count_of(folded(tmp_path / "vm.data", "--image", other), ";shared") == 0


# With no paging, it takes turns between the programs at 2 and 3 MiB.
TURNS = 100
TWO_PROGRAMS = f"""
    kernel
    load_tables
    push $0x23
    push $0x60000
    push $2
    push $0x1b
    push $0x200000
    iret
handler:
    mov (%esp), %eax
    xchg %eax, %ss:other_ip
    mov %eax, (%esp)
    mov 12(%esp), %eax
    xchg %eax, %ss:other_sp
    mov %eax, 12(%esp)
    decl %ss:left
    jz 1f
    iret
1:  power_off
    tables
left: .long 2 * {TURNS}
other_ip: .long 0x300000
other_sp: .long 0x50000
"""


def test_programs_under_one_root_stay_one_process_each(tmp_path, profile):
    source = (
        "start: decl %ss:left\ncall work\nint $0x80\njmp start\nwork: spin {}\nret\nleft: .long 999"
    )
    small = assemble(tmp_path, "small", source.format(1000), 0x200000)
    large = assemble(tmp_path, "large", source.format(3000), 0x300000)
    expected = {
        "small.elf;start;work": TURNS * spin(1000),
        "large.elf;start;work": TURNS * spin(3000),
    }
    profile(boot(assemble(tmp_path, "kernel", TWO_PROGRAMS), small, large), expected=expected)
    assert info(tmp_path / "vm.data")["records"]["comm"] == 2


# The first page is the same in each, as that of a library which is linked first.
SHARES_A_PAGE = """
start:
    call shared
    call own
    call late
    int $0x80
shared:
    spin 50000
    ret
    .balign 4096
own:
    spin {}
    ret
    .balign 4096
late:
    spin {}
    ret
    .org 0x3000
"""
# It runs beta and then gamma, at one address and with no paging.
ONE_AFTER_ANOTHER = """
    kernel
    load_tables
    mov $programs, %ebx
handler:
    cmp $end, %ebx
    jne 1f
    power_off
1:  mov $0x23, %ax
    mov %ax, %ds
    mov %ax, %es
    mov %ebx, %esi
    mov $0x200000, %edi
    mov $0x3000, %ecx
    rep movsb
    mov %esi, %ebx
    push $0x23
    push $0x60000
    push $2
    push $0x1b
    push $0x200000
    iret
    tables
programs:
    .incbin "beta.bin"
    .incbin "gamma.bin"
end:
"""


@pytest.fixture
def siblings(tmp_path):
    """The images of alpha, which never runs, beta and gamma; and the command that runs them."""
    rounds = {"alpha": (20_000, 2), "beta": (20_000, 1), "gamma": (30_000, 1)}
    images = [assemble(tmp_path, n, SHARES_A_PAGE.format(*r), 0x200000) for n, r in rounds.items()]
    return images, boot(assemble(tmp_path, "kernel", ONE_AFTER_ANOTHER))


def test_programs_that_begin_with_the_same_page_are_told_apart(tmp_path, profile, siblings):
    images, command = siblings
    expected = {
        "beta.elf;start;shared": spin(50_000),
        "beta.elf;start;own": spin(20_000),
        "gamma.elf;start;shared": spin(50_000),
        "gamma.elf;start;own": spin(30_000),
    }
    profile(command, *images, expected=expected)
    assert "alpha" not in bareperf("report", "--sort", "comm,dso", tmp_path / "vm.data").stdout


def test_a_function_that_they_share_is_chosen_in_one_of_them(siblings):
    images, command = siblings
    choice = ["-e", "instructions", *(word for image in images for word in ("--image", image))]
    counted = stat(*choice, "--inside", "gamma.elf:shared", command=command)
    assert counted["instructions"] == spin(50_000)
    done = bareperf(
        "stat", "--vm", *choice, "--inside", "alpha.elf:shared", "--", *command, status=2
    )
    assert "never ran" in done.stderr


def test_a_program_that_was_not_given_takes_no_name_from_its_first_page(tmp_path, siblings):
    (*_, gamma), command = siblings
    other = assemble(tmp_path, "other", SHARES_A_PAGE.format(40_000, 1), 0x200000)
    _, stacks = record(tmp_path, "--exact", "--image", other, "--image", gamma, command=command)
    assert stacks["[unknown];start;shared"] == stacks["gamma.elf;start;shared"] == spin(50_000)


def test_they_are_told_apart_where_they_are_loaded_at_another_address(tmp_path):
    source = SHARES_A_PAGE.replace("spin 50000", "spin 50000\n" + "add $0x1234567, %eax\n" * 40)
    images = []
    for name, rounds in {"alpha": 1, "beta": 2, "gamma": 3}.items():
        own = f"{rounds}\n" + f"xor $0x765432{rounds}, %eax\n" * 40
        image = assemble(tmp_path, name, source.format(own, 1), 0x1000)
        with image.open("r+b") as file:
            file.seek(16)
            file.write(b"\3")  # ET_DYN
        images += ["--image", image]
    command = boot(assemble(tmp_path, "kernel", ONE_AFTER_ANOTHER))
    _, stacks = record(tmp_path, "--exact", *images, command=command)
    assert stacks["beta.elf;start;shared"] == stacks["gamma.elf;start;shared"] == spin(50_000) + 40


def test_so_they_are_where_the_page_that_differs_comes_in_late(tmp_path):
    source = """
        __attribute__((noipa, aligned(4096))) void own(void) {
            __asm__ volatile("mov $ROUNDS, %%ecx; 1: dec %%ecx; jnz 1b\\n"
                             "jmp 2f; .skip 8192; 2:" ::: "ecx");
        }
        int main(void) { own(); }"""
    alpha = compile_program(tmp_path, "alpha", source.replace("ROUNDS", "5"))
    beta = compile_program(tmp_path, "beta", source.replace("ROUNDS", "4"))
    kernel = ["-kernel", LIBDIR / "kernel.boot", "-append", "shell", "-initrd", f"{beta} sh"]
    images = ["--image", alpha, "--image", beta]
    _, stacks = record(tmp_path, "--exact", *images, command=[*BOARD, *kernel])
    assert not any(path.startswith("alpha;") for path in stacks)
    assert count_of(stacks, "main;own") == spin(4) + 1


@pytest.mark.parametrize("patched, named", [(2, True), (6, False)])
def test_a_kernel_may_patch_a_few_functions_of_a_page(tmp_path, patched, named):
    source = "kernel\n" + "".join(f"incl f{n} + 1\n" for n in range(patched))
    source += "call work\npower_off\n.balign 4096\nwork: spin 1000\nret\n"
    for n in range(10):
        source += f".type f{n}, @function\nf{n}: .rept 8\nadd $0x1234567, %eax\n.endr\nret\n"
    kernel = assemble(tmp_path, "kernel", source)
    done, stacks = record(tmp_path, "--exact", "--image", kernel, command=boot(kernel))
    assert count_of(stacks, ";work") == named * spin(1000)
    assert "does not match" in done.stderr


def build_of(folder, name, **bodies):
    """A kernel that calls a function for each body, in 64 bytes each, and `last` after them."""
    source = "kernel\n" + "".join(f"call 1f + {64 * n}\n" for n in range(len(bodies) + 1))
    source += "power_off\n.balign 64\n1:\n"
    for function, body in (bodies | {"last": "spin 700"}).items():
        source += f".type {function}, @function\n{function}: {body}\nret\n"
        source += f".size {function}, . - {function}\n.balign 64\n"
    return assemble(folder, name, source)


def record_as(folder, image, running):
    subprocess.run(["strip", running], check=True)
    return record(folder, "--exact", "--image", image, command=boot(running))


def test_what_took_a_functions_place_gets_no_name_and_its_neighbours_keep_theirs(tmp_path):
    image = build_of(tmp_path, "image", first="spin 300", gone=".fill 8, 1, 0x90")
    running = build_of(tmp_path, "running", first="spin 300", new="spin 500")
    done, stacks = record_as(tmp_path, image, running)
    counts = [count_of(stacks, f";{name}") for name in ("first", "gone", "last")]
    assert counts == [spin(300), 0, spin(700)] and "does not match" in done.stderr


def test_functions_that_are_nearly_alike_and_changed_places_get_no_names(tmp_path):
    rest = {f"f{n}": f"spin {n + 1}" for n in range(10)}
    image = build_of(tmp_path, "image", one="spin 301", two="spin 302", **rest)
    running = build_of(tmp_path, "running", two="spin 302", one="spin 301", **rest)
    done, stacks = record_as(tmp_path, image, running)
    assert count_of(stacks, ";one") == count_of(stacks, ";two") == 0
    assert "does not match" in done.stderr


def test_a_constant_that_is_no_longer_zero_gets_a_warning(tmp_path):
    image = build_of(tmp_path, "image", set="mov $0, %eax")
    done, _ = record_as(tmp_path, image, build_of(tmp_path, "running", set="mov $9, %eax"))
    assert "does not match the running code in set" in done.stderr
