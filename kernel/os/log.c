/* Formats the kernel's messages, and panics. */
#include "kernel/os/log.h"

#include <stdarg.h>

#include "kernel/os/console.h"
#include "kernel/os/link.h"
#include "kernel/os/port.h"
#include "kernel/os/x86.h"

struct line {
    char text[200];
    size_t length;
};

static bool panicked;

static void put_char(struct line *line, char character)
{
    if (line->length < sizeof line->text - 1)
        line->text[line->length++] = character;
}

static void put_text(struct line *line, const char *text)
{
    while (*text)
        put_char(line, *text++);
}

static void put_number(struct line *line, uint64_t number, unsigned base)
{
    if (number >= base)
        put_number(line, number / base, base);
    put_char(line, "0123456789abcdef"[number % base]);
}

static void put_formatted(struct line *line, const char *format, va_list arguments)
{
    for (; *format; format++) {
        if (*format != '%')
            put_char(line, *format);
        else if (*++format == 's')
            put_text(line, va_arg(arguments, const char *));
        else if (*format == 'u')
            put_number(line, va_arg(arguments, unsigned), 10);
        else
            put_number(line, va_arg(arguments, uint64_t), *++format == 'x' ? 16 : 10);
    }
    line->text[line->length++] = '\n';
}

void log_line(const char *format, ...)
{
    struct line line = {};
    va_list arguments;

    put_text(&line, "kernel: ");
    va_start(arguments, format);
    put_formatted(&line, format, arguments);
    va_end(arguments);
    console_announce(CONSOLE_ERRORS, line.text, line.length);
}

/* Takes no lock, as this CPU may hold any of them. */
void panic(const char *format, ...)
{
    struct line line = {};
    va_list arguments;

    if (__atomic_exchange_n(&panicked, true, __ATOMIC_RELAXED))
        halt_forever();
    put_text(&line, "kernel panic: ");
    va_start(arguments, format);
    put_formatted(&line, format, arguments);
    va_end(arguments);
    if (!link_has_uart(console_uart(CONSOLE_ERRORS)))
        board_uart_write(console_uart(CONSOLE_ERRORS), line.text, line.length);
    board_screen_write(line.text, line.length);
    link_seize(line.text, line.length);
    /* Where the buffers are up, they must stay in memory for the host to pull. */
    if (!port_report_crash())
        board_power_off();
    link_serve_forever();
    halt_forever();
}

void halt_if_panicked(void)
{
    if (__atomic_load_n(&panicked, __ATOMIC_RELAXED))
        halt_forever();
}
