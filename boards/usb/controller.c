/* The parts of an xHCI controller around its Debug Capability. */
#include "boards/usb/controller.h"

#include <stddef.h>

#include "hal/x86/hardware.h"
#include "hal/x86/pci.h"

enum {
    XHCI_CLASS = 0x0c0330,
    INTEL = 0x8086,
    SUPERSPEED_MAJOR = 3,
    WORD = sizeof(uint32_t),
    /* A read takes about a microsecond, and firmware is allowed a second. */
    HANDOVER_READS = 1000000,
};

static uint32_t read_config(const struct xhci_controller *controller, uint32_t offset)
{
    return bp_pci_read(controller->pci_function, offset);
}

static uint64_t register_address(const struct xhci_controller *controller)
{
    const uint32_t low = read_config(controller, BP_PCI_BAR0);
    const uint64_t high = low & BP_PCI_BAR_64 ? read_config(controller, BP_PCI_BAR0 + WORD) : 0;

    return high << 32 | (low & BP_PCI_BAR_ADDRESS);
}

/* Function 0 is the host bridge, so nothing is missed by starting after it. */
bool xhci_find_next(struct xhci_controller *controller)
{
    while (++controller->pci_function < BP_PCI_FUNCTIONS) {
        if (BP_FIELD_GET(read_config(controller, BP_PCI_CLASS), BP_PCI_CLASS_CODE) != XHCI_CLASS)
            continue;
        controller->intel =
            BP_FIELD_GET(read_config(controller, BP_PCI_ID), BP_PCI_VENDOR) == INTEL;
        controller->physical = register_address(controller);
        if (controller->physical == 0)
            continue;
        /* The status half goes back as zeros, as ones would clear it. */
        bp_pci_write(controller->pci_function, BP_PCI_COMMAND,
                     (uint16_t)read_config(controller, BP_PCI_COMMAND) | BP_PCI_MEMORY |
                         BP_PCI_BUS_MASTER);
        return true;
    }
    return false;
}

/* The first of that kind after `previous`, which may be nullptr. A dead controller reads all ones.
 */
static volatile uint32_t *find_extension(const struct xhci_controller *controller,
                                         const volatile uint32_t *previous, enum xhci_extension id)
{
    volatile uint32_t *const registers = controller->registers;
    size_t step =
        BP_FIELD_GET(bp_x86_read_mmio(registers + XHCI_PARAMETERS / WORD), XHCI_FIRST_EXTENSION);

    for (size_t at = step; step != 0 && at * WORD + DBC_SIZE <= XHCI_REGISTERS_SIZE; at += step) {
        const uint32_t header = bp_x86_read_mmio(registers + at);

        if (BP_FIELD_GET(header, XHCI_EXTENSION_ID) == id &&
            (!previous || registers + at > previous))
            return registers + at;
        step = BP_FIELD_GET(header, XHCI_EXTENSION_NEXT);
    }
    return nullptr;
}

volatile uint32_t *xhci_find_debug_port(const struct xhci_controller *controller)
{
    return find_extension(controller, nullptr, XHCI_DEBUG);
}

void xhci_take_from_firmware(const struct xhci_controller *controller)
{
    volatile uint32_t *const legacy = find_extension(controller, nullptr, XHCI_LEGACY);

    if (!legacy)
        return;
    bp_x86_write_mmio(legacy, bp_x86_read_mmio(legacy) | XHCI_LEGACY_KERNEL_OWNS);
    for (int i = 0; i < HANDOVER_READS && bp_x86_read_mmio(legacy) & XHCI_LEGACY_FIRMWARE_OWNS; i++)
        continue;

    /* Firmware that never lets go is at least no longer called. */
    volatile uint32_t *const smi = legacy + XHCI_LEGACY_SMI / WORD;

    bp_x86_write_mmio(smi, bp_x86_read_mmio(smi) & ~XHCI_SMI_ENABLES);
}

static void reset_if_unconnected(const struct xhci_controller *controller, uint32_t port)
{
    const uint32_t lengths = bp_x86_read_mmio(controller->registers + XHCI_LENGTHS / WORD);
    const size_t offset = BP_FIELD_GET(lengths, XHCI_CAPABILITIES_LENGTH) + XHCI_PORTS +
                          (port - 1) * XHCI_PORT_STRIDE;
    volatile uint32_t *const status = controller->registers + offset / WORD;
    const uint32_t value = bp_x86_read_mmio(status);

    /* Most other bits act when a one is written back. */
    if (!(value & XHCI_PORT_CONNECTED))
        bp_x86_write_mmio(status, (value & XHCI_PORT_POWER) | XHCI_PORT_RESET);
}

void xhci_wake_ports(const struct xhci_controller *controller)
{
    const volatile uint32_t *protocol = nullptr;

    while (controller->intel && (protocol = find_extension(controller, protocol, XHCI_PROTOCOL))) {
        const uint32_t ports = bp_x86_read_mmio(protocol + XHCI_PROTOCOL_PORTS / WORD);
        const uint32_t first = BP_FIELD_GET(ports, XHCI_PROTOCOL_FIRST_PORT);

        if (BP_FIELD_GET(bp_x86_read_mmio(protocol), XHCI_PROTOCOL_MAJOR) != SUPERSPEED_MAJOR)
            continue;
        for (uint32_t i = 0; first != 0 && i < BP_FIELD_GET(ports, XHCI_PROTOCOL_PORT_COUNT); i++)
            reset_if_unconnected(controller, first + i);
    }
}
