/* The test guest's disk driver, for the bus master of QEMU's PIIX. */
#include "qemu-tests/guest/guest.h"

enum port {
    IDE_SECTORS = 0x1f2,
    IDE_ADDRESS = 0x1f3, /* three bytes */
    IDE_DEVICE = 0x1f6,
    IDE_COMMAND = 0x1f7,
    PCI_ADDRESS = 0xcf8,
    PCI_DATA = 0xcfc,
};

enum {
    IDE_FUNCTION = 0x900, /* 00:01.1 */
    PCI_COMMAND = 0x04,
    PCI_BUS_MASTER_PORTS = 0x20,
    PORTS_AND_DMA = 0x05,
    DMA_TABLE = 4,
    TO_MEMORY = 0x08,
    START = 0x01,
    FIRST_DISK_BY_LBA = 0xe0,
    READ_DMA = 0xc8,
    BUSY = 0x80,
    HAS_DATA = 0x08,
    SECTOR = 512,
};

constexpr uint32_t TOP_BIT = 0x80000000;

static void out32(uint16_t port, uint32_t word)
{
    __asm__ volatile("outl %0, %1" : : "a"(word), "Nd"(port) : "memory");
}

static uint16_t enable_bus_master(void)
{
    out32(PCI_ADDRESS, TOP_BIT | IDE_FUNCTION | PCI_COMMAND);
    out(PCI_DATA, PORTS_AND_DMA);
    out32(PCI_ADDRESS, TOP_BIT | IDE_FUNCTION | PCI_BUS_MASTER_PORTS);
    return (in(PCI_DATA + 1) << 8 | in(PCI_DATA)) & ~1;
}

void start_dma(void)
{
    static alignas(SECTOR) char sector[SECTOR];
    static const struct {
        char *start;
        uint32_t size_and_end;
    } table = {sector, TOP_BIT | SECTOR};
    const uint16_t master = enable_bus_master();

    out(master, 0);
    out32(master + DMA_TABLE, (uintptr_t)&table);
    out(IDE_DEVICE, FIRST_DISK_BY_LBA);
    out(IDE_SECTORS, 1);
    for (unsigned i = 0; i < 3; i++)
        out(IDE_ADDRESS + i, 0);
    out(IDE_COMMAND, READ_DMA);
    out(master, TO_MEMORY | START);
}

bool is_disk_busy(void)
{
    return (in(IDE_COMMAND) & (BUSY | HAS_DATA)) != 0;
}
