/* The 16550 UARTs at COM1 and COM2: 115,200 baud, 8N1. Only a stream link uses their interrupts. */
#include "boards/line.h"
#include "boards/pc/pc.h"

enum uart_register {
    DATA,
    INTERRUPT_ENABLE,
    FIFO_CONTROL,
    LINE_CONTROL,
    MODEM_CONTROL,
    LINE_STATUS,
    MODEM_STATUS,
    SCRATCH,
    DIVISOR_LOW = DATA,
    DIVISOR_HIGH = INTERRUPT_ENABLE,
};

enum {
    DIVISOR_115200 = 1,
    FIFO_ENABLE = 0xc1,       /* with the highest trigger level: QEMU delivers no more at a time */
    FIFO_ENABLE_EARLY = 0x81, /* interrupts when half full, which leaves time to answer */
    INTERRUPT_RECEIVED = 0x01,
    INTERRUPT_FIFO_EMPTY = 0x02,
    FIFO_BYTES = 16,
    LINE_8N1 = 0x03,
    LINE_DIVISOR_ACCESS = 0x80,
    MODEM_DTR_RTS = 0x03,
    MODEM_CONNECT_INTERRUPT = 0x08,
    STATUS_RECEIVED = 0x01,
    STATUS_FIFO_EMPTY = 0x20,
    SCRATCH_PATTERN = 0x5a,
};

static const uint16_t ports[] = {[BOARD_COM1] = 0x3f8, [BOARD_COM2] = 0x2f8};
static bool present[sizeof ports / sizeof *ports];

void uart_init(enum board_uart uart)
{
    uint16_t port = ports[uart];

    out8(port + SCRATCH, SCRATCH_PATTERN);
    present[uart] = in8(port + SCRATCH) == SCRATCH_PATTERN;
    if (!present[uart])
        return;
    out8(port + LINE_CONTROL, LINE_DIVISOR_ACCESS);
    out8(port + DIVISOR_LOW, DIVISOR_115200);
    out8(port + DIVISOR_HIGH, 0);
    out8(port + LINE_CONTROL, LINE_8N1);
    out8(port + INTERRUPT_ENABLE, 0);
    out8(port + FIFO_CONTROL, FIFO_ENABLE);
    out8(port + MODEM_CONTROL, MODEM_DTR_RTS);
}

bool board_has_uart(enum board_uart uart)
{
    return present[uart];
}

void board_uart_write(enum board_uart uart, const char *bytes, size_t size)
{
    if (!present[uart])
        return;
    for (size_t i = 0; i < size; i++) {
        while (i % FIFO_BYTES == 0 && !(in8(ports[uart] + LINE_STATUS) & STATUS_FIFO_EMPTY))
            __builtin_ia32_pause();
        out8(ports[uart] + DATA, bytes[i]);
    }
}

bool board_uart_read(enum board_uart uart, char *byte)
{
    if (!present[uart] || !(in8(ports[uart] + LINE_STATUS) & STATUS_RECEIVED))
        return false;
    *byte = (char)in8(ports[uart] + DATA);
    return true;
}

/* The UART that a stream link has. Polling alone would leave its FIFO empty a third of the time. */
static struct {
    enum board_uart uart;
    bool moved;
    uint8_t interrupts;
} linked;

static bool line_read(uint8_t *byte)
{
    const bool received = board_uart_read(linked.uart, (char *)byte);

    linked.moved |= received;
    return received;
}

static size_t line_room(void)
{
    return in8(ports[linked.uart] + LINE_STATUS) & STATUS_FIFO_EMPTY ? FIFO_BYTES : 0;
}

static void line_write(uint8_t byte)
{
    out8(ports[linked.uart] + DATA, byte);
    linked.moved = true;
}

/* The interrupt is an edge, so it is lowered first: what is still pending then raises it anew. */
static void line_finish(bool more)
{
    const uint8_t interrupts = INTERRUPT_RECEIVED | (more ? INTERRUPT_FIFO_EMPTY : 0);

    if (!linked.moved && interrupts == linked.interrupts)
        return;
    out8(ports[linked.uart] + INTERRUPT_ENABLE, 0);
    out8(ports[linked.uart] + INTERRUPT_ENABLE, interrupts);
    linked.interrupts = interrupts;
    linked.moved = false;
}

const struct board_line *board_open_uart_line(enum board_uart uart, uint32_t apic_id,
                                              uint8_t vector)
{
    static const struct board_line line = {line_read, line_room, line_write, line_finish};
    static const uint8_t isa_interrupts[] = {[BOARD_COM1] = 4, [BOARD_COM2] = 3};

    if (!present[uart])
        return nullptr;
    linked.uart = uart;
    out8(ports[uart] + FIFO_CONTROL, FIFO_ENABLE_EARLY);
    out8(ports[uart] + MODEM_CONTROL, MODEM_DTR_RTS | MODEM_CONNECT_INTERRUPT);
    io_apic_set_destination(isa_interrupts[uart], apic_id);
    io_apic_set_route(isa_interrupts[uart], vector);
    return &line;
}
