/* The I/O APIC that has the ISA interrupts. The caller keeps other CPUs out. */
#include "boards/pc/pc.h"

enum {
    IO_APIC_ROUTES = 0x10, /* two registers for each interrupt */
    ROUTE_DESTINATION_SHIFT = 24,
};

struct io_apic {
    uint32_t index;
    uint32_t reserved[3];
    uint32_t data;
};

static volatile struct io_apic *io_apic;

static void io_apic_write(uint32_t index, uint32_t value)
{
    if (!io_apic)
        return;
    io_apic->index = index;
    io_apic->data = value;
}

void io_apic_init(const struct acpi_devices *devices)
{
    if (devices->io_apic_address)
        io_apic = physical_to_virtual(devices->io_apic_address);
}

void io_apic_set_destination(uint32_t interrupt, uint32_t apic_id)
{
    io_apic_write(IO_APIC_ROUTES + 2 * interrupt + 1, apic_id << ROUTE_DESTINATION_SHIFT);
}

void io_apic_set_route(uint32_t interrupt, uint32_t route)
{
    io_apic_write(IO_APIC_ROUTES + 2 * interrupt, route);
}
