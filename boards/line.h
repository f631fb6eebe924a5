/* A line of bytes for a stream link. No call waits, and the caller keeps other CPUs out. */
#ifndef BOARDS_LINE_H
#define BOARDS_LINE_H

#include "boards/board.h"

struct board_line {
    /* Returns false if no byte is waiting. */
    bool (*read)(uint8_t *byte);
    /* How many bytes may be written now. */
    size_t (*room)(void);
    void (*write)(uint8_t byte);
    /* Ends each round of the calls above. With `more`, the caller would like to write again soon.
     */
    void (*finish)(bool more);
};

/* nullptr if there is no such UART. It interrupts when bytes have come, or there is room for
 * `more`.
 */
const struct board_line *board_open_uart_line(enum board_uart uart, uint32_t apic_id,
                                              uint8_t vector);

/*
 * The debug port of an xHCI controller, after `skip` others that have one; nullptr if there is
 * none. It must be polled. `map` makes device memory reachable, or returns nullptr.
 */
const struct board_line *board_open_usb_line(unsigned skip, void *(*map)(struct memory_range));

#endif
