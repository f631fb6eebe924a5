/* From the loader's protected mode, or another CPU's real mode, to C in long mode. */
#include "boards/layout.h"

#define PHYSICAL(symbol) ((symbol) - KERNEL_BASE)

#define MULTIBOOT_MAGIC 0x1badb002
#define MULTIBOOT_WISHES 0x3                    /* page-aligned modules, and a memory map */
#define MULTIBOOT2_MAGIC 0xe85250d6
#define MULTIBOOT2_END 0
#define MULTIBOOT2_OPTIONAL_SCREEN 0x10005
#define MULTIBOOT2_ALIGN_MODULES 6

#define CR0_PROTECTED 0x1
#define CR0_PAGING 0x80000000
#define CR4_PAE 0x20
#define MSR_EFER 0xc0000080
#define EFER_LONG_MODE 0x100
#define CODE32_SELECTOR 0x18
#define CODE32_DESCRIPTOR 0x00cf9b000000ffff
#define TABLE (PTE_PRESENT | PTE_WRITABLE)
#define DWARF_RIP 16
#define BOOT_STACK_SIZE 8192

        .section .multiboot, "a"
        .balign 4
        .long MULTIBOOT_MAGIC, MULTIBOOT_WISHES
        .long -(MULTIBOOT_MAGIC + MULTIBOOT_WISHES)

        .balign 8
1:      .long MULTIBOOT2_MAGIC, 0, 2f - 1b
        .long -(MULTIBOOT2_MAGIC + (2f - 1b)) & 0xffffffff
        .long MULTIBOOT2_ALIGN_MODULES, 8
        .long MULTIBOOT2_OPTIONAL_SCREEN, 20
        .long 0, 0, 0                           /* of any width, height and depth */
        .balign 8, 0
        .long MULTIBOOT2_END, 8
2:

        .text
        .code32
        .globl boot_entry
        .type boot_entry, @function
boot_entry:
        .cfi_startproc
        .cfi_undefined DWARF_RIP
        mov %eax, PHYSICAL(boot_magic)
        mov %ebx, PHYSICAL(boot_info)
        lgdt PHYSICAL(gdt_pointer)
        mov $PHYSICAL(first_cpu), %ebx

/* Continues at the physical address in EBX. */
enter_long_mode:
        mov $KERNEL_DATA_SELECTOR, %eax
        mov %eax, %ds
        mov %eax, %es
        mov %eax, %ss
        mov $CR4_PAE, %eax
        mov %eax, %cr4
        mov $PHYSICAL(boot_page_table), %eax
        mov %eax, %cr3
        mov $MSR_EFER, %ecx
        rdmsr
        or $EFER_LONG_MODE, %eax
        wrmsr
        mov $(CR0_PROTECTED | CR0_PAGING), %eax /* also turns on the caches, which INIT left off */
        mov %eax, %cr0
        ljmp $KERNEL_CODE_SELECTOR, $PHYSICAL(1f)

        .code64
1:      mov %ebx, %ebx
        add $KERNEL_BASE, %rbx
        xor %ebp, %ebp
        cld
        jmp *%rbx

first_cpu:
        mov $boot_stack + BOOT_STACK_SIZE, %rsp
        call kernel_main

other_cpu:
        mov joining_stack_top, %rsp
        call kernel_join
        .cfi_endproc
        .size boot_entry, . - boot_entry

/* Other CPUs start in a copy of this, at the start of a page below 1 MiB. */
        .section .rodata
        .code16
        .globl trampoline, trampoline_end
trampoline:
        cli
        lgdtl %cs:gdt_pointer - trampoline
        mov $CR0_PROTECTED, %eax
        mov %eax, %cr0
        mov $PHYSICAL(other_cpu), %ebx
        ljmpl $CODE32_SELECTOR, $PHYSICAL(enter_long_mode)
gdt_pointer:
        .word gdt_end - gdt - 1
        .long PHYSICAL(gdt)
trampoline_end:

        .balign 8
gdt:    .quad 0, KERNEL_CODE_DESCRIPTOR, KERNEL_DATA_DESCRIPTOR, CODE32_DESCRIPTOR
gdt_end:

/* The assembler fills in the page tables, so that booting need not. */
        .data
        .balign PAGE_SIZE
        .globl boot_page_table
boot_page_table:
        .quad PHYSICAL(direct_map) + TABLE
        .org boot_page_table + 8 * ((DIRECT_MAP_BASE >> 39) & (TABLE_ENTRIES - 1))
        .quad PHYSICAL(direct_map) + TABLE
        .org boot_page_table + 8 * ((KERNEL_BASE >> 39) & (TABLE_ENTRIES - 1))
        .quad PHYSICAL(kernel_map) + TABLE

kernel_map:
        .org kernel_map + 8 * ((KERNEL_BASE >> 30) & (TABLE_ENTRIES - 1))
        .quad PHYSICAL(large_pages) + TABLE
        .balign PAGE_SIZE

direct_map:
        .set index, 0
        .rept BOOT_MAPPED_BYTES / LARGE_PAGE_SIZE / TABLE_ENTRIES
        .quad PHYSICAL(large_pages) + index * PAGE_SIZE + TABLE
        .set index, index + 1
        .endr
        .balign PAGE_SIZE

large_pages:
        .set index, 0
        .rept BOOT_MAPPED_BYTES / LARGE_PAGE_SIZE
        .quad index * LARGE_PAGE_SIZE + PTE_LARGE + TABLE
        .set index, index + 1
        .endr

        .bss
        .balign 16
boot_stack:
        .skip BOOT_STACK_SIZE

        .section .note.GNU-stack, "", @progbits
