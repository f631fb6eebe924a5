/* The 16550 UARTs at COM1 and COM2: polled, 115,200 baud, 8N1. */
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
    FIFO_ENABLE = 0xc1, /* with the highest trigger level: QEMU delivers no more at a time */
    FIFO_BYTES = 16,
    LINE_8N1 = 0x03,
    LINE_DIVISOR_ACCESS = 0x80,
    MODEM_DTR_RTS = 0x03,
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
