"""A hypervisor and its VM have their own chains and names, under nested page tables too."""

import fetched
import pytest
from guests import record, stat
from snippets import assemble, boot, spin

EXITS = 10
VM = """
    .code64
start:
    call work
    jmp start
work:
    spin 1000
    call ask
    spin 2000
    ret
ask:
    cpuid
    ret
"""
# The VM is linked at 4 MiB, and lies at 8 MiB. It borrows the page tables, and exits at each CPUID.
HYPERVISOR = f"""
    .set own, 0x10000
    .set vmcb, 0x20000
    .set nested, 0x30000
    kernel
    .irp root, own, nested
    movl $\\root + 0x1007, \\root
    movl $\\root + 0x2007, \\root + 0x1000
    movl $0x87, \\root + 0x2000
    .endr
    movl $0x400087, own + 0x2010
    movl $0x800087, nested + 0x2010
    mov $vm, %esi
    mov $0x800000, %edi
    mov $100, %ecx
    rep movsb

    movl $1 << 18, vmcb + 0xc  # intercepts: CPUID and VMRUN
    movl $1, vmcb + 0x10
    movl $1, vmcb + 0x58
    movl $1, vmcb + 0x90
    movl $nested, vmcb + 0xb0
    movl $0xa9b0008, vmcb + 0x410     # CS
    movl $0x1500, vmcb + 0x4d0        # EFER
    movl $0x20, vmcb + 0x548          # CR4, CR3 and CR0
    movl $own, vmcb + 0x550
    movl $0x80000011, vmcb + 0x558
    movl $2, vmcb + 0x570             # flags, IP and SP
    movl $0x400000, vmcb + 0x578
    movl $0x480000, vmcb + 0x5d8

    xor %edx, %edx
    mov $0xc0010117, %ecx  # where its own state is kept
    mov $0x40000, %eax
    wrmsr
    mov $0xc0000080, %ecx
    mov $0x1100, %eax
    wrmsr
    mov $0x20, %eax
    mov %eax, %cr4
    mov $own, %eax
    mov %eax, %cr3
    mov $0x80000011, %eax
    mov %eax, %cr0
    lgdt gdtr
    ljmp $8, $1f
1:  .code64
    call run_vm
    power_off
run_vm:
    mov ${EXITS}, %edi
1:  mov $vmcb, %eax
    vmrun
    call handle_exit
    dec %edi
    jnz 1b
    ret
handle_exit:
    spin 5000
    addl $2, vmcb + 0x578
    ret
vm:
    .incbin "vm.bin"
    .data
gdt:
    .quad 0, 0xaf9a000000ffff
gdtr:
    .word 15
    .long gdt
"""


@pytest.mark.parametrize(
    "qemu", [None, pytest.param(11, marks=[pytest.mark.slow, pytest.mark.newer_qemu])]
)
def test_each_has_its_own_chains_and_counts(tmp_path, qemu):
    images = ["--image", assemble(tmp_path, "vm", VM, 0x400000)]
    hypervisor = assemble(tmp_path, "hypervisor", HYPERVISOR)
    images += ["--image", hypervisor, *(["--qemu", fetched.qemu(qemu)] if qemu else [])]
    command = [*boot(hypervisor), "-cpu", "max"]

    # The VM stays in its last CPUID, and that instruction never retires.
    own_work = EXITS * spin(1000) + (EXITS - 1) * spin(2000)
    _, stacks = record(tmp_path, "--exact", *images, command=command)
    assert stacks["kernel;start;run_vm;handle_exit"] == EXITS * (spin(5000) + 1)
    assert stacks["kernel;start;work"] == own_work
    counted = stat("-e", "instructions", "--inside", "work", *images, command=command)
    assert counted["instructions"] == own_work + EXITS - 1
