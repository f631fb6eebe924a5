/*
 * What the reference kernel asks of a machine. boards/pc answers for QEMU's pc and q35, and for any
 * PC with ACPI that a Multiboot or Multiboot2 loader has started.
 *
 * The board's boot code enters long mode, with memory mapped as boards/layout.h says, and calls
 * kernel_main() on the first CPU and kernel_join() on each of the others.
 */
#ifndef BOARDS_BOARD_H
#define BOARDS_BOARD_H

#include <stddef.h>
#include <stdint.h>

#include "boards/layout.h"
#include "boards/memory_map.h"

enum {
    BOARD_MAX_CPUS = 16,
    BOARD_MAX_MODULES = 64,
    BOARD_MAX_NAME = 256, /* both with the terminator */
    BOARD_MAX_COMMAND_LINE = 8192,
};

/* A file that the loader put in memory. */
struct board_module {
    char name[BOARD_MAX_NAME]; /* the last word of its command line */
    struct memory_range memory;
};

struct board {
    char command_line[BOARD_MAX_COMMAND_LINE];
    struct memory_map free_memory; /* less the kernel and the modules */
    struct board_module modules[BOARD_MAX_MODULES];
    unsigned module_count;
    uint32_t apic_ids[BOARD_MAX_CPUS]; /* the boot CPU comes first; CPUs past the limit stay off */
    unsigned cpu_count;
    uint64_t tsc_hz;
    bool has_timer_nmi;
    /* Some hypervisors interpret ring 0: a thousand times slower, and not every instruction. */
    bool kernel_is_interpreted;
    uint64_t boot_time; /* in no unit, but greater for a later second */
};

enum board_uart {
    BOARD_COM1,
    BOARD_COM2
};

/* The kernel supplies these. */
[[noreturn]] void kernel_main(void);
[[noreturn]] void kernel_join(void);

/* The boot code's top-level page table. Entry 0 maps memory one to one, for starting CPUs. */
extern uint64_t boot_page_table[TABLE_ENTRIES];

/* Fills in a zeroed `board`. Returns nullptr, or what is wrong. The UARTs work either way. */
const char *board_init(struct board *board);

/* Readies the code that a CPU starts in, to run on `stack_top`. Returns its physical address. */
uint32_t board_prepare_cpu(void *stack_top);

/*
 * Sends every CPU an NMI about each `cycles` of the TSC, or stops if that is 0. Asked for the same
 * period again, it keeps its phase. The caller keeps other CPUs out. None may be in x2APIC mode.
 */
void board_pace_nmis(uint64_t cycles);

bool board_has_uart(enum board_uart uart);
/* Waits until the UART has taken every byte. The caller keeps other CPUs out. */
void board_uart_write(enum board_uart uart, const char *bytes, size_t size);
/* Returns false if no byte is waiting. */
bool board_uart_read(enum board_uart uart, char *byte);

/* Does nothing unless the loader has set up a screen. The caller keeps other CPUs out. */
void board_screen_write(const char *text, size_t size);

/* Returns only if the machine cannot switch itself off. */
void board_power_off(void);

static inline void *physical_to_virtual(uint64_t address)
{
    return (void *)(DIRECT_MAP_BASE + address);
}

/* For any address in the direct map or the kernel's image. */
static inline uint64_t virtual_to_physical(const void *pointer)
{
    uint64_t address = (uint64_t)pointer;

    return address - (address >= KERNEL_BASE ? KERNEL_BASE : DIRECT_MAP_BASE);
}

#endif
