/* Moves bytes between the board's line and the target's side of a stream link. */
#include "kernel/os/link.h"

#include "boards/line.h"
#include "kernel/agent/wire.h"
#include "kernel/os/clock.h"
#include "kernel/os/cpu.h"
#include "kernel/os/log.h"
#include "kernel/os/options.h"
#include "kernel/os/page.h"
#include "kernel/os/port.h"
#include "kernel/os/spinlock.h"
#include "kernel/os/string.h"
#include "kernel/os/trap.h"

constexpr uint64_t PRINT_PATIENCE = 500 * MILLISECOND;
constexpr uint64_t SEIZE_PATIENCE = 100 * MILLISECOND;

enum {
    READS_PER_ROUND = 1024,
    KEYS = 1024,
};

static const struct board_line *line;
static enum board_uart line_uart;
static bool on_uart;

static struct spinlock lock;
static struct bp_wire wire;
static bool stuck; /* the line has taken nothing since a print gave up on it */

/* Positions only grow. The reader takes no lock, so Ctrl-C gets past a program that prints. */
static struct {
    char ring[KEYS];
    size_t typed;
    size_t taken;
} keys;

static const struct board_line *open_line(const char *name)
{
    static const char usb[] = "usb";

    if (strcmp(name, "com1") == 0 || strcmp(name, "com2") == 0) {
        line_uart = strcmp(name, "com1") == 0 ? BOARD_COM1 : BOARD_COM2;
        on_uart = true;
        return board_open_uart_line(line_uart, cpus[0]->apic_id, VECTOR_LINK);
    }
    if (strcmp(name, usb) == 0)
        return board_open_usb_line(0, page_map_device);

    const char *const number = name + strlen(usb);

    if (strlen(name) != strlen(usb) + 1 || memcmp(name, usb, strlen(usb)) != 0 || *number < '1' ||
        *number > '9')
        panic("link=%s: give com1, com2, usb, or usb2 for the second debug port", name);
    return board_open_usb_line(*number - '1', page_map_device);
}

void link_start(void)
{
    if (!options.link)
        return;
    bp_wire_init(&wire, counter_system.control);
    line = open_line(options.link);
    if (!line)
        log_line("link=%s: this machine has no such port", options.link);
}

bool link_has_uart(enum board_uart uart)
{
    return line && on_uart && uart == line_uart;
}

/* Needs the lock. Returns whether anything was sent. */
static bool move_bytes(void)
{
    uint8_t byte;
    size_t sent = 0;

    for (int i = 0; i < READS_PER_ROUND && line->read(&byte); i++) {
        if (bp_wire_receive(&wire, &byte) && keys.typed - BP_OBSERVE(keys.taken) < KEYS) {
            keys.ring[keys.typed % KEYS] = (char)byte;
            BP_PUBLISH(keys.typed, keys.typed + 1);
        }
    }

    const size_t room = line->room();

    for (; sent < room && bp_wire_transmit(&wire, &byte); sent++)
        line->write(byte);
    line->finish(sent == room);
    stuck &= sent == 0;
    return sent != 0;
}

/* Whoever has the lock is moving bytes already. */
void link_poll(void)
{
    if (!line || !spin_try_lock(&lock))
        return;
    move_bytes();
    spin_unlock(&lock);
}

/* Needs the lock. Waits for a slow line, as any console does, but only once for a dead one. */
static void print(const char *bytes, size_t size)
{
    uint64_t moved_at = clock_now();

    for (;;) {
        const size_t taken = bp_wire_print(&wire, bytes, size);

        bytes += taken;
        size -= taken;
        if (move_bytes())
            moved_at = clock_now();
        else if (size == 0 || stuck)
            return;
        else
            stuck = clock_now() - moved_at > PRINT_PATIENCE;
    }
}

void link_print(const char *bytes, size_t size)
{
    if (!line)
        return;
    spin_lock(&lock);
    print(bytes, size);
    spin_unlock(&lock);
}

bool link_read_key(char *key)
{
    if (keys.taken == BP_OBSERVE(keys.typed))
        return false;
    *key = keys.ring[keys.taken % KEYS];
    BP_PUBLISH(keys.taken, keys.taken + 1);
    return true;
}

/* The lock is never given back. If it does not come free, this very CPU may have had it. */
void link_seize(const char *bytes, size_t size)
{
    if (!line)
        return;
    for (const uint64_t start = clock_now(); clock_now() - start < SEIZE_PATIENCE;) {
        if (spin_try_lock(&lock))
            break;
        __builtin_ia32_pause();
    }
    print(bytes, size);
}

void link_serve_forever(void)
{
    if (!line)
        return;
    for (;;) {
        move_bytes();
        __builtin_ia32_pause();
    }
}
