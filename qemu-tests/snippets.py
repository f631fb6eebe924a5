"""Guests of a few lines of assembly, for habits of other kernels that the test guest lacks."""

import subprocess

MACHINE = "qemu-system-x86_64 -nodefaults -display none -device isa-debug-exit,iobase=0xf4".split()
BOOT_SECTOR = 0x7C00

MACROS = r"""
.macro kernel
    .long 0x1badb002, 0, -0x1badb002
    .globl start
start:
    mov $0x90000, %esp
.endm

.macro power_off
    xor %al, %al
    out %al, $0xf4
.endm

# Takes 1 + 2 * rounds instructions.
.macro spin rounds
    mov $\rounds, %ecx
9:  dec %ecx
    jnz 9b
.endm

# With large pages, by a directory at 0x10000.
.macro start_paging
    mov $0x10, %eax
    mov %eax, %cr4
    mov $0x10000, %eax
    mov %eax, %cr3
    mov $0x80000011, %eax
    mov %eax, %cr0
.endm

.macro low_half address, field
    mov $\address, %eax
    mov %ax, \field
.endm

# Selectors: 8 and 0x10 in ring 0, 0x1b and 0x23 in ring 3, and 0x28 and 0x30 for the two tasks.
.macro load_tables
    lgdt gdtr
    lidt idtr
    ljmp $8, $8f
8:  mov $0x10, %ax
    mov %ax, %ds
    mov %ax, %es
    mov %ax, %ss
    low_half task_0, gdt+0x2a
    low_half task_1, gdt+0x32
    low_half handler, idt+8*0x80
    mov $0x28, %ax
    ltr %ax
.endm

# INT 0x80 leads to `handler`. The second task starts at `entry`.
.macro tables entry=0
    .data
gdt:
    .quad 0, 0xcf9a000000ffff, 0xcf92000000ffff, 0xcffa000000ffff, 0xcff2000000ffff
    .quad 0x891000000067, 0x891000000067
gdtr:
    .word 7 * 8 - 1
    .long gdt
idtr:
    .word 0x81 * 8 - 1
    .long idt
idt:
    .fill 0x80, 8, 0
    .word 0, 8, 0xee00, 0x10
task_0:
    .long 0, 0x70000, 0x10
    .fill 92
task_1:
    .long 0, 0, 0, 0, 0, 0, 0, 0, \entry, 2, 0, 0, 0, 0, 0x80000, 0, 0, 0
    .long 0x10, 8, 0x10, 0x10, 0x10, 0x10, 0, 0
.endm
"""


def spin(rounds):
    """The instructions of a function that spins and returns."""
    return 2 + 2 * rounds


def assemble(folder, name, source, address=0x100000):
    """Makes NAME.elf, and NAME.bin with the bytes of its code. Its labels have no types."""
    (folder / f"{name}.s").write_text(MACROS + source)
    link = f"-Wl,-N,-e,start,-Ttext={address:#x},--build-id=none,--no-warn-rwx-segments"
    for command in (
        f"gcc -m32 -nostdlib -static {link} {name}.s -o {name}.elf",
        f"objcopy -O binary -j .text {name}.elf {name}.bin",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / f"{name}.elf"


def boot(kernel, *programs):
    loaders = (word for program in programs for word in ("-device", f"loader,file={program}"))
    return [*MACHINE, "-kernel", kernel, *loaders]


def boot_disk(image):
    return [*MACHINE, "-drive", f"file={image.with_suffix('.bin')},format=raw"]
