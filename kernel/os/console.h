/*
 * Programs' input and output. Output goes to COM1 as it is, and errors to COM2 if there is one.
 * Under the shell, input is typed on COM1, with echo and line editing. Otherwise the host sends it,
 * when a program asks. A stream link gets all output too, and can be typed on.
 */
#ifndef KERNEL_OS_CONSOLE_H
#define KERNEL_OS_CONSOLE_H

#include "boards/board.h"
#include "kernel/counter/buffer.h"

/* By descriptor. */
enum console_stream {
    CONSOLE_INPUT,
    CONSOLE_OUTPUT,
    CONSOLE_ERRORS
};

enum board_uart console_uart(enum console_stream stream);
void console_write(enum console_stream stream, const char *bytes, size_t size);

/* For what the kernel itself says, which a screen shows too. Programs never wait for one. */
void console_announce(enum console_stream stream, const char *text, size_t size);

/* Sleeps until there is input. Returns 0 at its end. */
size_t console_read(char *bytes, size_t size);

/* From one CPU's tick: takes what has been typed. */
void console_poll(void);
/* The group of processes that Ctrl-C kills. */
void console_set_foreground(uint32_t group);

/* What the host has sent. Nothing means the end. */
void console_supply(struct bp_bytes bytes);
/* Forgets what was meant for an earlier program. */
void console_discard_supply(void);

#endif
