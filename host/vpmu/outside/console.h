/*
 * The guest's console, as its port accesses show it: PC serial ports, and the debug ports of Bochs
 * and QEMU. It is the same wherever QEMU sends the text, and is known at the very instruction.
 */
#ifndef HOST_VPMU_OUTSIDE_CONSOLE_H
#define HOST_VPMU_OUTSIDE_CONSOLE_H

#include "host/vpmu/outside/protocol.h"

#define CONSOLE_PORTS 6

/* Start with zeros. */
struct guest_console {
    /* A kernel may print the same text to several, so each port is matched by itself. */
    struct console_port {
        bool sets_divisor;
        char recent[OUTSIDE_TEXT_MAX]; /* the latest byte comes last */
    } ports[CONSOLE_PORTS];
    /* Of the first serial port. */
    bool interrupts;
    unsigned asks_with_interrupts;
    unsigned polls;
};

/* Returns the port if the byte was text, and else NULL. */
const struct console_port *guest_console_write(struct guest_console *console, uint16_t port,
                                               uint8_t byte);
void guest_console_read(struct guest_console *console, uint16_t port);

bool console_port_ends_with(const struct console_port *port, const char *text);

/* Whether a byte that is typed now would be read, and not lost to the port's set-up. Ask often. */
bool guest_console_awaits_input(struct guest_console *console);

#endif
