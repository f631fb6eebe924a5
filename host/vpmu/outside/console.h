/*
 * The guest's console, as its accesses show it: PC serial ports, the debug ports of Bochs and QEMU,
 * and VGA's text screen. It is the same wherever QEMU sends the text, and is known at the very
 * instruction.
 */
#ifndef HOST_VPMU_OUTSIDE_CONSOLE_H
#define HOST_VPMU_OUTSIDE_CONSOLE_H

#include "host/vpmu/outside/protocol.h"

enum {
    CONSOLE_PORTS = 6,
    CONSOLE_CELLS = 16 * 1024,
    CONSOLE_COLUMNS = 80,
};

/* Start with zeros, but for the plan. */
struct guest_console {
    const struct outside_plan *plan;
    struct console_port {
        bool sets_divisor;
        char recent[OUTSIDE_TEXT_MAX]; /* the latest byte comes last */
    } ports[CONSOLE_PORTS];
    char screen[OUTSIDE_TEXT_MAX + CONSOLE_CELLS + CONSOLE_COLUMNS]; /* with blank margins */
    /* A kernel may print all to several, so each text counts only where it came first. */
    const void *first_seen_on[OUTSIDE_TRIGGERS_MAX];
    bool line_open; /* on the port that had the latest byte */
    /* Of the first serial port. */
    bool interrupts;
    unsigned asks_with_interrupts;
    unsigned polls;
};

/* Both return the triggers, a bit for each, whose text the byte completes. */
uint64_t guest_console_write(struct guest_console *console, uint16_t port, uint8_t byte);
uint64_t guest_console_draw(struct guest_console *console, uint64_t physical, uint8_t byte);

void guest_console_read(struct guest_console *console, uint16_t port);

/* Whether a byte that is typed now would be read, and not lost to the port's set-up. Ask often. */
bool guest_console_awaits_input(struct guest_console *console);

#endif
