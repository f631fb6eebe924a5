/* Multiboot entry, a flat GDT, and the stubs of the two exceptions that the port handles. */
#define MULTIBOOT_MAGIC 0x1BADB002
#define CODE_SEGMENT 0x08
#define DATA_SEGMENT 0x10

    .section .multiboot, "a"
    .long MULTIBOOT_MAGIC, 0, -MULTIBOOT_MAGIC

    .text
    .globl start, nmi_stub, protection_fault_stub
start:
    lgdt gdt_pointer
    ljmp $CODE_SEGMENT, $1f
1:  mov $DATA_SEGMENT, %eax
    mov %eax, %ds
    mov %eax, %es
    mov %eax, %ss
    mov $stack_top, %esp
    xor %ebp, %ebp
    call kernel_main

/* Each calls its handler with a struct trap. */
.macro trap handler
    pushal
    cld
    push %esp
    call \handler
    pop %eax
    popal
    add $4, %esp
    iret
.endm

nmi_stub:
    push $0 /* in place of an error code */
    trap handle_nmi

protection_fault_stub:
    trap handle_protection_fault

    .data
    .balign 8
gdt:
    .quad 0
    .quad 0x00CF9A000000FFFF /* 4 GiB of 32-bit code */
    .quad 0x00CF92000000FFFF /* and of data */
gdt_pointer:
    .word gdt_pointer - gdt - 1
    .long gdt

    .bss
    .balign 16
    .skip 16384
stack_top:

    .section .note.GNU-stack, "", @progbits
