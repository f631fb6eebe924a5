/*
 * The self-test: a Multiboot guest that counts sequences whose counts are known by arithmetic.
 * Each CPU in turn runs them all while the others spin, first plainly and then under IBS's NMIs.
 * It expects the zen4 model. This file is the harness, and sequences.inc has the sequences.
 */
#include "host/vpmu/selftest/result.h"

#define MULTIBOOT_MAGIC 0x1badb002
#define DEBUG_CONSOLE 0xe9
#define CMOS_INDEX 0x70
#define CMOS_DATA 0x71
#define CMOS_OTHER_CPUS 0x5f
#define PIC_MASK 0x21
#define LOW_MEMORY 0x8000 /* where the real-mode code is copied to */
#define LOW(label) ((label) - low_start + LOW_MEMORY)

#define CR0_PROTECTED 0x1
#define CR0_PAGING 0x80000000
#define CR4_BITS 0x320 /* PAE, RDPMC in any ring, SSE */
#define EFER_BITS 0x101 /* SYSCALL, long mode */
#define CPUID_EXTENDED 0x80000001
#define CPUID_LONG_MODE 29
#define FLAG_TRAP 0x100
#define PAGE_PRESENT 0x1
#define PAGE_OPEN 0x7 /* present, writable, user */
#define PAGE_LARGE 0x80

#define MSR_EFER 0xc0000080
#define MSR_STAR 0xc0000081
#define MSR_LSTAR 0xc0000082
#define MSR_GLOBAL_CONTROL 0xc0000301
#define MSR_SELECT 0xc0010200
#define MSR_IBS_OP 0xc0011033
#define SELECT_USER 0x410000 /* with the enable bit, as are the next two */
#define SELECT_KERNEL 0x420000
#define SELECT_BOTH 0x430000
#define IBS_EVERY_144_OPS 0xa0009

#define APIC 0xfee00000
#define APIC_VERSION (APIC + 0x30)
#define APIC_EOI (APIC + 0xb0)
#define APIC_SPURIOUS (APIC + 0xf0)
#define APIC_COMMAND (APIC + 0x300)
#define APIC_LVT_ERROR (APIC + 0x370)
#define APIC_LVT_IBS (APIC + 0x500)
#define APIC_ENABLE 0x1ff
#define APIC_NMI 0x400
#define APIC_MASKED 0x10000
#define APIC_TO_SELF 0x40000
#define APIC_INIT_OTHERS 0xc4500
#define APIC_START_OTHERS 0xc4600

#define VECTOR_RETURN 0x20
#define VECTOR_IPI 0x21
#define VECTOR_LEAVE_USER 0x22
#define VECTORS 0x23
#define INTERRUPT_GATE 0xee00 /* that ring 3 may use */

/* In the order of the GDT, which SYSCALL and SYSRET dictate. */
#define CODE_64 0x08
#define KERNEL_DATA 0x10
#define USER_CODE_32 0x1b
#define USER_DATA 0x23
#define USER_CODE_64 0x2b
#define CODE_32 0x30
#define CODE_16 0x38
#define CODE_LOW 0x40
#define TSS 0x48
#define DESCRIPTOR_BASE 2
#define DESCRIPTOR_TYPE 5
#define TSS_AVAILABLE 0x89

/* A row of the table of sequences. */
#define ROW_ENTRY 0
#define ROW_MODES 8
#define ROW_NAME 12
#define ROW_EXPECTED (ROW_NAME + SELFTEST_NAME_SIZE)
#define ROW_SIZE (ROW_EXPECTED + 4 * SELFTEST_EVENTS)

    .text
    .code32
    .long MULTIBOOT_MAGIC, 0, -MULTIBOOT_MAGIC

    .globl _start
_start:
    lgdt gdt_pointer
    mov $0xff, %al
    out %al, $PIC_MASK
    mov $CMOS_OTHER_CPUS, %al
    out %al, $CMOS_INDEX
    in $CMOS_DATA, %al
    add %al, cpus_left

    /* Both bases are below 16 MiB, and so fit the descriptors' low three bytes. */
    orl $code_16_base, gdt + CODE_16 + DESCRIPTOR_BASE
    orl $tss, gdt + TSS + DESCRIPTOR_BASE
    mov $low_start, %esi
    mov $LOW_MEMORY, %edi
    mov $low_end - low_start, %ecx
    rep movsb
    movl $APIC_INIT_OTHERS, APIC_COMMAND
    movl $APIC_START_OTHERS | LOW_MEMORY >> 12, APIC_COMMAND
    ljmp $CODE_32, $run_cpu

run_cpu:
    mov $KERNEL_DATA, %eax
    mov %eax, %ss
    mov $USER_DATA, %eax
    mov %eax, %ds
    mov %eax, %es
1:  lock btsl $0, busy
    jc 1b
    mov $stack_top, %esp
    movl $APIC_ENABLE, APIC_SPURIOUS
    mov $CR4_BITS, %eax
    mov %eax, %cr4

    movl $0, ibs_control
    call run_modes
    movl $IBS_EVERY_144_OPS, ibs_control
    call run_modes

    mov $SELFTEST_EXIT_VALUE, %al
    decl cpus_left
    jnz 1f
    out %al, $SELFTEST_EXIT_PORT
1:  movl $0, busy
1:  jmp 1b

run_modes:
    xor %eax, %eax
    call set_efer
    mov $pae_table, %eax
    mov $handlers_32, %esi
    mov $CODE_32, %ebx
    mov $8, %ebp
    call enter_mode
    mov $rows_32, %ebx
    call run_rows

    mov $CPUID_EXTENDED, %eax
    cpuid
    bt $CPUID_LONG_MODE, %edx
    jnc 1f
    mov $EFER_BITS, %eax
    call set_efer
    mov $MSR_STAR, %ecx
    mov $USER_CODE_32 << 16 | CODE_64, %edx
    wrmsr
    mov $MSR_LSTAR, %ecx
    mov $system_call, %eax
    xor %edx, %edx
    wrmsr
    mov $top_table, %eax
    mov $handlers_64, %esi
    mov $CODE_64, %ebx
    mov $16, %ebp
    call enter_mode
    mov $rows_64, %ebx
    call run_rows
1:  ret

/* Turns paging off, and sets EFER to EAX. */
set_efer:
    mov $CR0_PROTECTED, %ecx
    mov %ecx, %cr0
    mov $MSR_EFER, %ecx
    xor %edx, %edx
    wrmsr
    ret

/* Pages by the table EAX, and makes gates of EBP bytes for the handlers at ESI in segment EBX. */
enter_mode:
    mov %eax, %cr3
    mov $CR0_PROTECTED | CR0_PAGING, %eax
    mov %eax, %cr0
    movb $TSS_AVAILABLE, gdt + TSS + DESCRIPTOR_TYPE
    mov $TSS, %eax
    ltr %ax
    mov $idt, %edi
    mov $VECTORS, %ecx
1:  lodsl
    mov %ax, (%edi)
    mov %bx, 2(%edi)
    mov $INTERRUPT_GATE, %ax
    mov %eax, 4(%edi)
    movl $0, 8(%edi)
    movl $0, 12(%edi)
    add %ebp, %edi
    loop 1b
    lidt idt_pointer
    ret

/* Runs the rows from EBX on. */
run_rows:
    push %ebx
    call program_counters
    movl $0, nmis
    movl $APIC_NMI, APIC_LVT_IBS
    mov ibs_control, %eax
    call set_ibs
    mov $source, %esi
    mov $target, %edi
    lcall *ROW_ENTRY(%ebx)
    xor %eax, %eax
    call set_ibs
    pop %ebx
    call report
    add $ROW_SIZE, %ebx
    cmpl $0, ROW_MODES(%ebx)
    jne run_rows
    ret

set_ibs:
    mov $MSR_IBS_OP, %ecx
    xor %edx, %edx
    wrmsr
    ret

program_counters:
    mov $MSR_GLOBAL_CONTROL, %ecx
    xor %eax, %eax
    xor %edx, %edx
    wrmsr
    mov $MSR_SELECT, %ecx
    mov $event_codes, %esi
1:  lodsl
    or ROW_MODES(%ebx), %eax
    wrmsr
    inc %ecx
    xor %eax, %eax
    wrmsr
    inc %ecx
    cmp $MSR_SELECT + 2 * SELFTEST_EVENTS, %ecx
    jne 1b
    ret

/* Writes the result of the row at EBX. */
report:
    mov $result, %edi
    lea ROW_NAME(%ebx), %esi
    mov $SELFTEST_NAME_SIZE, %ecx
    rep movsb
1:  xor %eax, %eax
    cmpl $SELECT_USER, ROW_MODES(%ebx)
    cmovne nmis, %eax
    imul nmi_counts(, %ecx, 4), %eax
    add ROW_EXPECTED(%ebx, %ecx, 4), %eax
    mov %eax, expected(, %ecx, 4)
    rdpmc
    mov %eax, counted(, %ecx, 4)
    inc %ecx
    cmp $SELFTEST_EVENTS, %ecx
    jne 1b
    mov $result, %esi
    mov $result_end - result, %ecx
    mov $DEBUG_CONSOLE, %edx
    rep outsb
    ret

/* The handlers, for stack words of `word` bytes. What each adds to the counts is beside it. */
.macro HANDLERS bits, word, ax, cx, dx, sp, si, iret
    .code\bits
skip_with_code_\bits:           /* 1 instruction, and the next handler */
    add $\word, \sp
skip_\bits:                     /* skips EBX bytes: 2 instructions, 1 branch, 2 loads, 1 store */
    add %ebx, (\sp)
return_\bits:                   /* 1 instruction, 1 branch, 1 load */
    \iret
map_\bits:                      /* maps the entry at EBP: 3 instructions, as `skip` otherwise */
    orl $PAGE_PRESENT, (%ebp)
    add $\word, \sp
    \iret
ipi_\bits:                      /* to the register at EAX: 2 instructions, 1 branch, load, store */
    movl $0, (%eax)
    \iret
leave_user_\bits:               /* goes on at ESI: 4 instructions, 1 branch, 1 load */
    mov $KERNEL_DATA, %eax
    mov %eax, %ss
    mov kernel_stack, %esp
    jmp *\si
nmi_\bits:                      /* nmi_counts; it counts itself if the counters are running */
    push \ax
    push \cx
    push \dx
    mov $MSR_GLOBAL_CONTROL, %ecx
    rdmsr
    and $1, %eax
    add %eax, nmis
    mov $MSR_IBS_OP, %ecx
    mov ibs_control, %eax
    xor %edx, %edx
    wrmsr
    pop \dx
    pop \cx
    pop \ax
    \iret

    .pushsection .data
handlers_\bits:
    /* #DE, #DB, NMI, #BP, #OF, #BR, #UD; from #GP, #PF; and from VECTOR_RETURN. */
    .long skip_\bits, return_\bits, nmi_\bits, return_\bits, return_\bits, 0, skip_\bits
    .org handlers_\bits + 4 * 13
    .long skip_with_code_\bits, map_\bits
    .org handlers_\bits + 4 * VECTOR_RETURN
    .long return_\bits, ipi_\bits, leave_user_\bits
    .popsection
.endm

    HANDLERS 32, 4, %eax, %ecx, %edx, %esp, %esi, iretl
    HANDLERS 64, 8, %rax, %rcx, %rdx, %rsp, %rsi, iretq

system_call:                    /* 1 instruction, 1 branch */
    sysretq

    .code16
low_start:                      /* the other CPUs start here */
    lgdtl LOW(gdt_pointer)
    mov $CR0_PROTECTED, %eax
    mov %eax, %cr0
    ljmpl $CODE_32, $run_cpu
real_mode_loop:                 /* 1,008 instructions, 1,002 branches, 1,001 taken */
    xor %eax, %eax
    mov %eax, %cr0
    ljmp $LOW_MEMORY >> 4, $1f - low_start
1:  mov $1000, %cx
1:  loop 1b
    mov $CR0_PROTECTED | CR0_PAGING, %eax
    mov %eax, %cr0
    nop
    ljmpl $CODE_32, $real_mode_return
gdt_pointer:
    .word gdt_end - gdt - 1
    .long gdt
low_end:

#include "host/vpmu/selftest/sequences.inc"

    .data
    .balign 8
gdt:
    .quad 0
    .quad 0x00af9a000000ffff, 0x00cf92000000ffff
    .quad 0x00cffa000000ffff, 0x00cff2000000ffff, 0x00affa000000ffff
    .quad 0x00cf9a000000ffff, 0x00009a000000ffff, 0x00009a000000ffff
    .quad 0x0000890000000067, 0
gdt_end:
idt_pointer:
    .word 16 * VECTORS - 1
    .long idt

/* Ring 0's stack is at the same place in both forms of TSS. In long mode there is no segment. */
tss:
    .long 0
kernel_stack:
    .long 0
kernel_stack_segment:
    .skip 0x60

event_codes:
    .long 0xc0, 0xc2, 0xc4, 0xc8, 0x129, 0x229
nmi_counts:
    .long 15, 1, 1, 0, 6, 4
cpus_left:
    .long 1
busy:
    .long 0
ibs_control:
    .long 0

result:
    .skip SELFTEST_NAME_SIZE
expected:
    .skip 4 * SELFTEST_EVENTS
counted:
    .skip 4 * SELFTEST_EVENTS
nmis:
    .long 0
result_end:

/* The first 2 MiB in small pages, and the APIC. PAE and long mode share the lower two levels. */
    .balign 4096
page_table:
    .rept 512
    .long (. - page_table) * 512 + PAGE_OPEN, 0
    .endr
low_directory:
    .long page_table + PAGE_OPEN, 0
    .balign 4096
high_directory:
    .skip (APIC >> 21 & 511) * 8
    .long APIC + PAGE_OPEN + PAGE_LARGE, 0
    .balign 4096
middle_table:
    .long low_directory + PAGE_OPEN, 0, 0, 0, 0, 0, high_directory + PAGE_OPEN, 0
    .balign 4096
top_table:
    .long middle_table + PAGE_OPEN, 0
    .balign 4096
pae_table:
    .long low_directory + PAGE_PRESENT, 0, 0, 0, 0, 0, high_directory + PAGE_PRESENT, 0

    .bss
    .balign 4096
source: /* stays zero */
    .skip 4096
target:
    .skip 4096
spare_page:
    .skip 4096
idt:
    .skip 4096
    .skip 4096
user_stack_top:
    .skip 4096
stack_top:

    .section .note.GNU-stack, "", @progbits
