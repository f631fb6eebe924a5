/* Where the kernel is in memory, and its segments. For C, assembly and the linker script alike. */
#ifndef BOARDS_LAYOUT_H
#define BOARDS_LAYOUT_H

#define PAGE_SIZE 4096

/* The kernel is loaded at KERNEL_LOAD_ADDRESS, and runs KERNEL_BASE above it. */
#define KERNEL_LOAD_ADDRESS 0x100000
#define KERNEL_BASE 0xffffffff80000000

/* Physical memory appears again at DIRECT_MAP_BASE. The boot code maps the first part of it. */
#ifdef BP_FAKE_HARDWARE
#define DIRECT_MAP_BASE 0x300000000000 /* where a test can map it */
#else
#define DIRECT_MAP_BASE 0xffff800000000000
#endif
#define BOOT_MAPPED_BYTES 0x100000000
#define DIRECT_MAP_BYTES 0x8000000000

#define PTE_PRESENT 0x1
#define PTE_WRITABLE 0x2
#define PTE_USER 0x4
#define PTE_LARGE 0x80
#define PTE_ADDRESS 0x000ffffffffff000
#define TABLE_ENTRIES 512
#define LARGE_PAGE_SIZE 0x200000

/* SYSCALL and SYSRET dictate this order. */
#define KERNEL_CODE_SELECTOR 0x08
#define KERNEL_DATA_SELECTOR 0x10
#define USER_DATA_SELECTOR 0x1b
#define USER_CODE_SELECTOR 0x23
#define TSS_SELECTOR 0x28

#define KERNEL_CODE_DESCRIPTOR 0x00af9b000000ffff
#define KERNEL_DATA_DESCRIPTOR 0x00cf93000000ffff
#define USER_DATA_DESCRIPTOR 0x00cff3000000ffff
#define USER_CODE_DESCRIPTOR 0x00affb000000ffff

#ifndef __ASSEMBLER__
#include <stdint.h>

static inline uint64_t page_round_down(uint64_t address)
{
    return address & ~(uint64_t)(PAGE_SIZE - 1);
}

static inline uint64_t page_round_up(uint64_t address)
{
    return page_round_down(address + PAGE_SIZE - 1);
}
#endif

#endif
