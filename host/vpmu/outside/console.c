/* As much of a 16550 and of a VGA as it takes to tell text from set-up and from scrolling. */
#include "host/vpmu/outside/console.h"

#include <glib.h>

enum uart_register {
    UART_DATA,
    UART_INTERRUPT_ENABLE,
    UART_LINE_CONTROL = 3,
    UART_LINE_STATUS = 5,
    UART_REGISTERS = 8
};

enum {
    UART_ON_RECEIVING = 1 << 0,
    UART_DIVISOR_ACCESS = 1 << 7,
    SERIAL_PORTS = 4,
    /* To send a byte, a driver reads the status a few times at most. */
    POLLS_OF_A_READER = 8,
    /* A driver turns interrupts on before it has emptied the port, or only to test it. */
    ASKS_TO_SETTLE = 2,
    SCREEN_ADDRESS = 0xb8000,
    CELL_SIZE = 2, /* a character, and then its colours */
};

static const uint16_t bases[CONSOLE_PORTS] = {0x3f8, 0x2f8, 0x3e8, 0x2e8, 0xe9, 0x402};

static void set_up(struct guest_console *console, unsigned index, unsigned offset, uint8_t byte)
{
    struct console_port *port = &console->ports[index];

    if (offset == UART_LINE_CONTROL)
        port->sets_divisor = byte & UART_DIVISOR_ACCESS;
    if (index != 0 || offset != UART_INTERRUPT_ENABLE || port->sets_divisor)
        return;
    console->interrupts = byte & UART_ON_RECEIVING;
    if (!console->interrupts)
        console->asks_with_interrupts = 0;
}

static bool ends_with(const char *end, const char *text)
{
    const size_t length = strlen(text);

    return memcmp(end - length, text, length) == 0;
}

/* A screen that scrolls draws its text again, while the row below still has it. */
static uint64_t match(struct guest_console *console, const void *device, const char *end)
{
    uint64_t triggers = 0;

    for (uint32_t i = 0; i < console->plan->trigger_count; i++) {
        const struct outside_trigger *trigger = &console->plan->triggers[i];

        if (trigger->image != OUTSIDE_NO_IMAGE || !ends_with(end, trigger->text) ||
            (device == console->screen && ends_with(end + CONSOLE_COLUMNS, trigger->text)))
            continue;
        if (!console->first_seen_on[i])
            console->first_seen_on[i] = device;
        triggers |= (uint64_t)(console->first_seen_on[i] == device) << i;
    }
    return triggers;
}

uint64_t guest_console_draw(struct guest_console *console, uint64_t physical, uint8_t byte)
{
    const uint64_t offset = physical - SCREEN_ADDRESS;

    if (offset / CELL_SIZE >= CONSOLE_CELLS || offset % CELL_SIZE != 0)
        return 0;

    char *cell = console->screen + OUTSIDE_TEXT_MAX + offset / CELL_SIZE;

    *cell = (char)byte;
    return match(console, console->screen, cell + 1);
}

uint64_t guest_console_write(struct guest_console *console, uint16_t port, uint8_t byte)
{
    for (unsigned i = 0; i < CONSOLE_PORTS; i++) {
        struct console_port *known = &console->ports[i];
        const unsigned offset = port - bases[i];

        if (offset >= (i < SERIAL_PORTS ? UART_REGISTERS : 1))
            continue;
        if (i == 0)
            console->polls = 0;
        set_up(console, i, offset, byte);
        if (offset != UART_DATA || known->sets_divisor || byte == '\r')
            return 0;
        memmove(known->recent, known->recent + 1, sizeof known->recent - 1);
        known->recent[sizeof known->recent - 1] = (char)byte;
        console->line_open = byte != '\n';
        return match(console, known, known->recent + sizeof known->recent);
    }
    return 0;
}

void guest_console_read(struct guest_console *console, uint16_t port)
{
    if (port == bases[0] + UART_LINE_STATUS)
        console->polls = MIN(console->polls + 1, POLLS_OF_A_READER);
}

bool guest_console_awaits_input(struct guest_console *console)
{
    if (console->interrupts && console->asks_with_interrupts < ASKS_TO_SETTLE) {
        console->asks_with_interrupts++;
        return false;
    }
    return console->interrupts || console->polls == POLLS_OF_A_READER;
}
