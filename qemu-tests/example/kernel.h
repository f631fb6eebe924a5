/* A tiny 32-bit kernel, with one CPU and no paging, that stands in for yours. */
#ifndef EXAMPLE_KERNEL_H
#define EXAMPLE_KERNEL_H

#include <stddef.h>
#include <stdint.h>

#define LOCAL_APIC ((volatile uint32_t *)0xFEE00000)
/* QEMU's, under -icount shift=0. A real kernel measures it. */
#define TSC_HZ 1000000000

/* The linker script places it. */
extern const uint8_t build_id[20];

/* What the stubs in boot.S leave on the stack. */
struct trap {
    uint32_t edi, esi, ebp, unused, ebx, edx, ecx, eax;
    uint32_t error, eip, cs, eflags;
};

/* The kernel's own. The library needs the last two. */
void kernel_main(void);
void console_put(char character);
void do_some_work(void);
void *memcpy(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);

/* The port's. */
void handle_nmi(const struct trap *trap);
void handle_protection_fault(struct trap *trap);
void run_profiled(void);

#endif
