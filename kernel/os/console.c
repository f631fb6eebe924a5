/* The console. Its input is guarded by the task lock. */
#include "kernel/os/console.h"

#include "kernel/agent/protocol.h"
#include "kernel/os/agent.h"
#include "kernel/os/link.h"
#include "kernel/os/options.h"
#include "kernel/os/process.h"
#include "kernel/os/sched.h"
#include "kernel/os/string.h"

enum key {
    KEY_INTERRUPT = 'C' - '@',
    KEY_END = 'D' - '@',
    KEY_ERASE_LINE = 'U' - '@',
    KEY_DELETE = 0x7f,
};

static struct spinlock output_lock;
static uint32_t foreground;

/* Positions only grow: taken <= finished <= typed. */
static struct {
    char ring[BP_INPUT_MAX];
    size_t taken;
    size_t finished; /* what follows may still be edited */
    size_t typed;
    bool ended;
    struct list readers;
} input = {.readers = {&input.readers, &input.readers}};

enum board_uart console_uart(enum console_stream stream)
{
    return stream == CONSOLE_ERRORS && board_has_uart(BOARD_COM2) ? BOARD_COM2 : BOARD_COM1;
}

void console_write(enum console_stream stream, const char *bytes, size_t size)
{
    spin_lock(&output_lock);
    if (!link_has_uart(console_uart(stream)))
        board_uart_write(console_uart(stream), bytes, size);
    link_print(bytes, size);
    spin_unlock(&output_lock);
}

void console_announce(enum console_stream stream, const char *text, size_t size)
{
    console_write(stream, text, size);
    spin_lock(&output_lock);
    board_screen_write(text, size);
    spin_unlock(&output_lock);
}

static size_t room(void)
{
    return sizeof input.ring - (input.typed - input.taken);
}

static void append(char byte)
{
    input.ring[input.typed++ % sizeof input.ring] = byte;
}

static void finish(void)
{
    input.finished = input.typed;
    wake_all(&input.readers);
}

/* Typed input goes a line at a time, so that no program swallows what is meant for the next. */
static size_t take(char *bytes, size_t size)
{
    size_t count = 0;

    while (count < size && input.taken < input.finished) {
        char byte = input.ring[input.taken++ % sizeof input.ring];

        if (options.shell && byte == KEY_END)
            break;
        bytes[count++] = byte;
        if (options.shell && byte == '\n')
            break;
    }
    return count;
}

size_t console_read(char *bytes, size_t size)
{
    size_t count;

    spin_lock(&task_lock);
    while (size > 0 && input.taken == input.finished && !input.ended && !current_task()->killed) {
        if (!options.shell && list_is_empty(&input.readers))
            agent_want_input();
        sleep_on(&input.readers);
    }
    count = current_task()->killed ? 0 : take(bytes, size);
    spin_unlock(&task_lock);
    return count;
}

static void echo(const char *text)
{
    console_write(CONSOLE_OUTPUT, text, strlen(text));
}

static void erase(size_t count)
{
    for (; count > 0 && input.typed > input.finished; count--) {
        input.typed--;
        echo("\b \b");
    }
}

static void edit(char key)
{
    if (key == '\b' || key == KEY_DELETE) {
        erase(1);
    } else if (key == KEY_ERASE_LINE) {
        erase(SIZE_MAX);
    } else if (key == KEY_INTERRUPT) {
        input.typed = input.finished;
        echo("^C\n");
    } else {
        append(key);
        if (key != KEY_END)
            console_write(CONSOLE_OUTPUT, &key, 1);
        if (key == '\n' || key == KEY_END || room() == 0)
            finish();
    }
}

static bool read_key(char *key)
{
    return link_read_key(key) || (!link_has_uart(BOARD_COM1) && board_uart_read(BOARD_COM1, key));
}

void console_poll(void)
{
    static char last_key;
    char key;

    while (options.shell && room() > 0 && read_key(&key)) {
        /* A line may end in CR, LF or both. */
        bool second_half = key == '\n' && last_key == '\r';

        last_key = key;
        if (second_half)
            continue;
        spin_lock(&task_lock);
        edit(key == '\r' ? '\n' : key);
        spin_unlock(&task_lock);
        if (key == KEY_INTERRUPT && foreground)
            process_kill(-(int64_t)foreground, ABI_SIGINT);
    }
}

void console_set_foreground(uint32_t group)
{
    foreground = group;
}

void console_supply(struct bp_bytes bytes)
{
    if (options.shell)
        return;
    spin_lock(&task_lock);
    for (size_t i = 0; i < bytes.size && room() > 0; i++)
        append(((const char *)bytes.data)[i]);
    input.ended = bytes.size == 0;
    finish();
    spin_unlock(&task_lock);
}

void console_discard_supply(void)
{
    if (options.shell)
        return;
    spin_lock(&task_lock);
    input.taken = input.finished;
    input.ended = false;
    spin_unlock(&task_lock);
}
