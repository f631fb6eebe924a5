/* ACPI's tables: which CPUs there are, where the timers are, and how to switch off. */
#include "boards/pc/pc.h"

enum {
    EBDA_SEGMENT_ADDRESS = 0x40e,
    EBDA_SEARCH_BYTES = 1024,
    BIOS_START = 0xe0000,
    BIOS_END = 0x100000,
    RSDP_ALIGNMENT = 16,

    MADT_CPU = 0,
    MADT_IO_APIC = 1,
    MADT_OVERRIDE = 2,
    MADT_X2APIC_CPU = 9,
    CPU_ENABLED = 1 << 0,
    PIT_IRQ = 0,

    AML_BYTE_PREFIX = 0x0a,
    AML_PACKAGE = 0x12,
    PM1_SLEEP_TYPE_SHIFT = 10,
    PM1_SLEEP_ENABLE = 1 << 13,
};

struct __attribute__((packed)) rsdp {
    char signature[8];
    uint8_t checksum;
    char maker[6];
    uint8_t revision;
    uint32_t rsdt;
    uint32_t size; /* from here on only since revision 2 */
    uint64_t xsdt;
};

struct __attribute__((packed)) table {
    char signature[4];
    uint32_t size;
    uint8_t unused[28];
};

struct __attribute__((packed)) fadt {
    struct table table;
    uint32_t facs;
    uint32_t dsdt;
    uint8_t unused[20];
    uint32_t control_port;
    uint32_t unused_ports[2];
    uint32_t timer_port;
};

struct __attribute__((packed)) madt {
    struct table table;
    uint32_t apic_address;
    uint32_t flags;
};

struct __attribute__((packed)) madt_entry {
    uint8_t type;
    uint8_t size;
    union __attribute__((packed)) {
        struct __attribute__((packed)) {
            uint8_t processor;
            uint8_t apic_id;
            uint32_t flags;
        } cpu;
        struct __attribute__((packed)) {
            uint16_t reserved;
            uint32_t apic_id;
            uint32_t flags;
        } x2apic_cpu;
        struct __attribute__((packed)) {
            uint16_t id;
            uint32_t address;
            uint32_t first_interrupt;
        } io_apic;
        struct __attribute__((packed)) {
            uint8_t bus;
            uint8_t irq;
            uint32_t interrupt;
        } override;
    };
};

static const struct fadt *fadt;

static const struct rsdp *search_rsdp(uint64_t start, uint64_t end)
{
    for (uint64_t address = start; address < end; address += RSDP_ALIGNMENT) {
        const uint8_t *bytes = physical_to_virtual(address);
        uint8_t sum = 0;

        if (__builtin_memcmp(bytes, "RSD PTR ", 8) != 0)
            continue;
        for (size_t i = 0; i < offsetof(struct rsdp, size); i++)
            sum += bytes[i];
        if (sum == 0)
            return (const void *)bytes;
    }
    return nullptr;
}

static const struct rsdp *find_rsdp(void)
{
    uint64_t ebda = *(const uint16_t *)physical_to_virtual(EBDA_SEGMENT_ADDRESS) * 16;
    const struct rsdp *rsdp = search_rsdp(ebda, ebda + EBDA_SEARCH_BYTES);

    return rsdp ? rsdp : search_rsdp(BIOS_START, BIOS_END);
}

static const struct table *table_at(uint64_t address)
{
    const struct table *table = address ? boot_table_at(address, sizeof *table) : nullptr;

    return table ? boot_table_at(address, table->size) : nullptr;
}

static const void *find_table(const struct rsdp *rsdp, const char signature[4], size_t least)
{
    bool wide = rsdp->revision >= 2 && table_at(rsdp->xsdt);
    const struct table *root = table_at(wide ? rsdp->xsdt : rsdp->rsdt);
    size_t width = wide ? sizeof(uint64_t) : sizeof(uint32_t);

    for (size_t at = sizeof *root; root && at + width <= root->size; at += width) {
        const struct table *table;
        uint64_t address = 0;

        __builtin_memcpy(&address, (const char *)root + at, width);
        table = table_at(address);
        if (table && table->size >= least && __builtin_memcmp(table->signature, signature, 4) == 0)
            return table;
    }
    return nullptr;
}

/* The boot CPU is there already, and some firmware lists a CPU in both forms. */
static void add_cpu(struct board *board, uint32_t apic_id, uint32_t flags)
{
    for (unsigned i = 0; i < board->cpu_count; i++) {
        if (board->apic_ids[i] == apic_id)
            return;
    }
    if ((flags & CPU_ENABLED) && board->cpu_count < BOARD_MAX_CPUS)
        board->apic_ids[board->cpu_count++] = apic_id;
}

static void read_madt(struct board *board, const struct madt *madt, struct acpi_devices *devices)
{
    const size_t size = madt->table.size;

    for (size_t at = sizeof *madt; at + offsetof(struct madt_entry, cpu) <= size;) {
        const struct madt_entry *listed = (const void *)((const char *)madt + at);
        struct madt_entry entry = {};

        if (listed->size == 0 || listed->size > size - at)
            break;
        __builtin_memcpy(&entry, listed, listed->size < sizeof entry ? listed->size : sizeof entry);
        if (entry.type == MADT_CPU)
            add_cpu(board, entry.cpu.apic_id, entry.cpu.flags);
        else if (entry.type == MADT_X2APIC_CPU)
            add_cpu(board, entry.x2apic_cpu.apic_id, entry.x2apic_cpu.flags);
        else if (entry.type == MADT_IO_APIC && entry.io_apic.first_interrupt == 0)
            devices->io_apic_address = entry.io_apic.address;
        else if (entry.type == MADT_OVERRIDE && entry.override.irq == PIT_IRQ)
            devices->pit_interrupt = entry.override.interrupt;
        at += listed->size;
    }
}

const char *acpi_read(struct board *board, const void *rsdp, struct acpi_devices *devices)
{
    const struct madt *madt;

    if (!rsdp)
        rsdp = find_rsdp();
    if (!rsdp)
        return "the firmware has no ACPI tables";
    fadt = find_table(rsdp, "FACP", sizeof *fadt);
    madt = find_table(rsdp, "APIC", sizeof *madt);
    if (!fadt || !fadt->timer_port)
        return "ACPI names no timer to measure the TSC by";
    devices->timer_port = fadt->timer_port;
    if (madt)
        read_madt(board, madt, devices);
    return nullptr;
}

/*
 * The value that means "off" is the first in the DSDT's package _S5_. Finding its name spares us an
 * AML interpreter. After the name come the opcode, a size, a count, and then the value.
 */
void board_power_off(void)
{
    const struct table *dsdt = fadt ? table_at(fadt->dsdt) : nullptr;
    const size_t longest = 9;

    for (size_t at = sizeof *dsdt; dsdt && at + longest <= dsdt->size; at++) {
        const uint8_t *aml = (const uint8_t *)dsdt + at;

        if (__builtin_memcmp(aml, "_S5_", 4) == 0 && aml[4] == AML_PACKAGE) {
            unsigned type = aml[7] == AML_BYTE_PREFIX ? aml[8] : aml[7];

            out16(fadt->control_port, type << PM1_SLEEP_TYPE_SHIFT | PM1_SLEEP_ENABLE);
            return;
        }
    }
}
