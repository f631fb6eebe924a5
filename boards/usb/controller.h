/* Finding an xHCI controller on PCI, and readying it for its Debug Capability. */
#ifndef BOARDS_USB_CONTROLLER_H
#define BOARDS_USB_CONTROLLER_H

#include "boards/usb/xhci.h"

struct xhci_controller {
    uint32_t pci_function;
    bool intel;
    uint64_t physical;            /* of XHCI_REGISTERS_SIZE bytes of registers */
    volatile uint32_t *registers; /* the caller maps them, uncached */
};

/* Goes on from the last one found, and turns its memory and DMA on. Start with zeros. */
bool xhci_find_next(struct xhci_controller *controller);

/* nullptr if it has none. */
volatile uint32_t *xhci_find_debug_port(const struct xhci_controller *controller);

void xhci_take_from_firmware(const struct xhci_controller *controller);

/* After the Debug Capability is enabled: Intel's ports notice a debug cable only once reset. */
void xhci_wake_ports(const struct xhci_controller *controller);

#endif
