/* The PIT, routed through the I/O APIC as an NMI: a clock to sample by where there is no PMU. */
#include "boards/pc/pc.h"

enum {
    PIT_HZ = 1193182,
    PIT_COUNTER = 0x40,
    PIT_COMMAND = 0x43,
    PIT_ONE_SHOT = 0x30, /* counter 0, both bytes; it then stands until it is given a count */
    PIT_PERIODIC = 0x34,
    PIT_MIN_COUNT = 2,

    IO_APIC_ROUTES = 0x10, /* two registers for each interrupt */
    ROUTE_NMI = 4 << 8,
    ROUTE_MASKED = 1 << 16,
    ROUTE_DESTINATION_SHIFT = 24,
};

struct io_apic {
    uint32_t index;
    uint32_t reserved[3];
    uint32_t data;
};

static volatile struct io_apic *io_apic;
static uint32_t pit_route;

static void io_apic_write(uint32_t index, uint32_t value)
{
    io_apic->index = index;
    io_apic->data = value;
}

void timer_nmi_init(const struct acpi_devices *devices)
{
    /* The BIOS leaves it running. */
    out8(PIT_COMMAND, PIT_ONE_SHOT);
    if (devices->io_apic_address)
        io_apic = physical_to_virtual(devices->io_apic_address);
    pit_route = IO_APIC_ROUTES + 2 * devices->pit_interrupt;
}

uint32_t board_set_timer_nmi(uint32_t apic_id, uint32_t hz)
{
    uint32_t count;

    if (!io_apic)
        return 0;
    io_apic_write(pit_route, ROUTE_NMI | ROUTE_MASKED);
    out8(PIT_COMMAND, hz ? PIT_PERIODIC : PIT_ONE_SHOT);
    if (!hz)
        return 0;
    count = PIT_HZ / hz;
    if (count < PIT_MIN_COUNT)
        count = PIT_MIN_COUNT;
    if (count > UINT16_MAX)
        count = UINT16_MAX;
    out8(PIT_COUNTER, count & UINT8_MAX);
    out8(PIT_COUNTER, count >> 8);
    io_apic_write(pit_route + 1, apic_id << ROUTE_DESTINATION_SHIFT);
    io_apic_write(pit_route, ROUTE_NMI);
    return PIT_HZ / count;
}
