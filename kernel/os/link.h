/* The stream link that `link=` on the command line asks for. With none, these do nothing. */
#ifndef KERNEL_OS_LINK_H
#define KERNEL_OS_LINK_H

#include "boards/board.h"

/* On the first CPU, after port_init() and before the others start. */
void link_start(void);

/* From the first CPU's tick, and from the line's interrupt. */
void link_poll(void);

/* Whether the link has that UART, which nothing else may then touch. */
bool link_has_uart(enum board_uart uart);

/* Gives the host console text. A line that is stuck loses it. */
void link_print(const char *bytes, size_t size);

/* For one CPU. Returns false if nothing has been typed at the line's other end. */
bool link_read_key(char *key);

/* For a panic: takes the line from whoever has it, and queues the message. */
void link_seize(const char *bytes, size_t size);
/* Then hands out the buffers for ever. Returns only if there is no link. */
void link_serve_forever(void);

#endif
