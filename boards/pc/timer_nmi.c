/* The PIT, routed through the I/O APIC as an NMI: a clock to sample by where there is no PMU. */
#include "boards/pc/pc.h"

enum {
    PIT_HZ = 1193182,
    PIT_COUNTER = 0x40,
    PIT_COMMAND = 0x43,
    PIT_ONE_SHOT = 0x30, /* counter 0, both bytes; it then stands until it is given a count */
    PIT_PERIODIC = 0x34,
    /* Much faster would leave no time between NMIs. */
    FASTEST_HZ = 50000,
    FASTEST_INTERPRETED_HZ = 250,
};

static uint32_t pit_interrupt;
static uint64_t cycles_per_second;
static uint32_t least_count;

bool timer_nmi_init(const struct acpi_devices *devices, const struct board *board)
{
    /* The BIOS leaves it running. */
    out8(PIT_COMMAND, PIT_ONE_SHOT);
    if (!devices->io_apic_address)
        return false;
    pit_interrupt = devices->pit_interrupt;
    cycles_per_second = board->tsc_hz;
    least_count = PIT_HZ / (board->kernel_is_interpreted ? FASTEST_INTERPRETED_HZ : FASTEST_HZ);
    io_apic_set_route(pit_interrupt, ROUTE_NMI | ROUTE_MASKED);
    io_apic_set_destination(pit_interrupt, IO_APIC_ALL_CPUS);
    return true;
}

static void set_period(uint64_t cycles)
{
    uint64_t count = cycles < cycles_per_second ? cycles * PIT_HZ / cycles_per_second : PIT_HZ;

    if (count < least_count)
        count = least_count;
    if (count > UINT16_MAX)
        count = UINT16_MAX;
    out8(PIT_COMMAND, PIT_PERIODIC);
    out8(PIT_COUNTER, count & UINT8_MAX);
    out8(PIT_COUNTER, count >> 8);
}

void board_pace_nmis(uint64_t cycles)
{
    static uint64_t period;

    if (cycles && cycles != period) {
        period = cycles;
        set_period(period);
    }
    io_apic_set_route(pit_interrupt, cycles ? ROUTE_NMI : ROUTE_NMI | ROUTE_MASKED);
}
