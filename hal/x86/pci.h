/* PCI configuration space, through the two ports that every PC has. One caller at a time. */
#ifndef BP_X86_PCI_H
#define BP_X86_PCI_H

#include "hal/x86/field.h"
#include "hal/x86/hardware.h"

/* A function's number is its bus, device and function side by side. */
#define BP_PCI_FUNCTION(device, function) ((device) << 3 | (function))

enum {
    BP_PCI_FUNCTIONS = 0x10000,
    BP_PCI_ADDRESS_PORT = 0xCF8,
    BP_PCI_DATA_PORT = 0xCFC,
};

#define BP_PCI_ADDRESS_ENABLE BP_BIT(31)
#define BP_PCI_ADDRESS_HIGH BP_BITS(27, 24) /* AMD's own, under BP_AMD_NORTHBRIDGE_WIDE_PCI */
#define BP_PCI_ADDRESS_FUNCTION BP_BITS(23, 8)
#define BP_PCI_ADDRESS_OFFSET BP_BITS(7, 0)

#define BP_PCI_ID 0x00
#define BP_PCI_VENDOR BP_BITS(15, 0)
#define BP_PCI_COMMAND 0x04
#define BP_PCI_MEMORY BP_BIT(1)
#define BP_PCI_BUS_MASTER BP_BIT(2)
#define BP_PCI_CLASS 0x08
#define BP_PCI_CLASS_CODE BP_BITS(31, 8)
#define BP_PCI_BAR0 0x10
#define BP_PCI_BAR_64 BP_BIT(2)
#define BP_PCI_BAR_ADDRESS BP_BITS(31, 4)

static inline void bp_pci_select(uint32_t function, uint32_t offset)
{
    bp_x86_write_port(BP_PCI_ADDRESS_PORT, BP_PCI_ADDRESS_ENABLE |
                                               BP_FIELD_MAKE(BP_PCI_ADDRESS_FUNCTION, function) |
                                               BP_FIELD_MAKE(BP_PCI_ADDRESS_OFFSET, offset) |
                                               BP_FIELD_MAKE(BP_PCI_ADDRESS_HIGH, offset >> 8));
}

static inline uint32_t bp_pci_read(uint32_t function, uint32_t offset)
{
    bp_pci_select(function, offset);
    return bp_x86_read_port(BP_PCI_DATA_PORT);
}

static inline void bp_pci_write(uint32_t function, uint32_t offset, uint32_t value)
{
    bp_pci_select(function, offset);
    bp_x86_write_port(BP_PCI_DATA_PORT, value);
}

#endif
