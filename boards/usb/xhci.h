/* An xHCI controller's registers and structures, as far as its Debug Capability needs them. */
#ifndef BOARDS_USB_XHCI_H
#define BOARDS_USB_XHCI_H

#include <stdint.h>

#include "hal/x86/field.h"

/* Byte offsets from the controller's first register. */
enum {
    XHCI_LENGTHS = 0x00,
    XHCI_PARAMETERS = 0x10,
    XHCI_PORTS = 0x400, /* past the capability registers */
    XHCI_PORT_STRIDE = 0x10,
    XHCI_REGISTERS_SIZE = 0x10000,
};

constexpr uint64_t XHCI_CAPABILITIES_LENGTH = BP_BITS(7, 0);
constexpr uint64_t XHCI_FIRST_EXTENSION = BP_BITS(31, 16); /* in words */

constexpr uint64_t XHCI_PORT_CONNECTED = BP_BIT(0);
constexpr uint64_t XHCI_PORT_RESET = BP_BIT(4);
constexpr uint64_t XHCI_PORT_POWER = BP_BIT(9);

/* The first word of each extended capability. */
constexpr uint64_t XHCI_EXTENSION_ID = BP_BITS(7, 0);
constexpr uint64_t XHCI_EXTENSION_NEXT = BP_BITS(15, 8); /* in words; 0 ends the list */

enum xhci_extension {
    XHCI_LEGACY = 1,
    XHCI_PROTOCOL = 2,
    XHCI_DEBUG = 10,
};

constexpr uint64_t XHCI_LEGACY_FIRMWARE_OWNS = BP_BIT(16);
constexpr uint64_t XHCI_LEGACY_KERNEL_OWNS = BP_BIT(24);
constexpr int XHCI_LEGACY_SMI = 0x04;
constexpr uint64_t XHCI_SMI_ENABLES = BP_BIT(0) | BP_BIT(4) | BP_BITS(15, 13);

constexpr uint64_t XHCI_PROTOCOL_MAJOR = BP_BITS(31, 24);
constexpr int XHCI_PROTOCOL_PORTS = 0x08;
constexpr uint64_t XHCI_PROTOCOL_FIRST_PORT = BP_BITS(7, 0); /* from 1 */
constexpr uint64_t XHCI_PROTOCOL_PORT_COUNT = BP_BITS(15, 8);

/* Byte offsets in the Debug Capability. An address is two words, and the low one goes first. */
enum xhci_debug_register {
    DBC_DOORBELL = 0x04,
    DBC_SEGMENT_COUNT = 0x08,
    DBC_SEGMENT_TABLE = 0x10,
    DBC_EVENT_DEQUEUE = 0x18,
    DBC_CONTROL = 0x20,
    DBC_PORT = 0x28,
    DBC_CONTEXT = 0x30,
    DBC_VENDOR = 0x38,
    DBC_PRODUCT = 0x3c,
    DBC_SIZE = 0x40,
};

constexpr uint64_t DBC_DOORBELL_RING = BP_BITS(15, 8); /* enum xhci_direction */

constexpr uint64_t DBC_RUNNING = BP_BIT(0);
constexpr uint64_t DBC_LINK_EVENTS = BP_BIT(1);
constexpr uint64_t DBC_HALTED = BP_BITS(3, 2);
constexpr uint64_t DBC_RUN_CHANGED = BP_BIT(4); /* writing 1 clears it */
constexpr uint64_t DBC_MAX_BURST = BP_BITS(23, 16);
constexpr uint64_t DBC_ENABLE = BP_BIT(31);

constexpr uint64_t DBC_VENDOR_PROTOCOL = BP_BITS(7, 0);
constexpr uint64_t DBC_VENDOR_ID = BP_BITS(31, 16);
constexpr uint64_t DBC_PRODUCT_ID = BP_BITS(15, 0);
constexpr uint64_t DBC_PRODUCT_REVISION = BP_BITS(31, 16);

/* As the target sees them. */
enum xhci_direction {
    XHCI_OUT,
    XHCI_IN,
    XHCI_DIRECTIONS
};

struct xhci_trb {
    uint64_t address;
    uint32_t status;
    uint32_t control;
};

enum xhci_trb_type {
    TRB_NORMAL = 1,
    TRB_LINK = 6,
    TRB_TRANSFER_EVENT = 32,
    TRB_PORT_EVENT = 34,
};

enum xhci_completion {
    XHCI_SUCCESS = 1,
    XHCI_SHORT_PACKET = 13,
};

constexpr uint64_t TRB_BYTES_LEFT = BP_BITS(23, 0);
constexpr uint64_t TRB_COMPLETION = BP_BITS(31, 24);

constexpr uint64_t TRB_CYCLE = BP_BIT(0);
constexpr uint64_t TRB_TOGGLE_CYCLE = BP_BIT(1);
constexpr uint64_t TRB_EVENT_WHEN_DONE = BP_BIT(5);
constexpr uint64_t TRB_TYPE = BP_BITS(15, 10);

struct xhci_segment {
    uint64_t address;
    uint32_t trb_count;
    uint32_t reserved;
};

enum {
    XHCI_BULK_OUT = 2,
    XHCI_BULK_IN = 6,
    XHCI_PACKET_SIZE = 1024,
    XHCI_STRINGS = 4, /* the languages, the manufacturer, the product and the serial number */
};

constexpr uint64_t XHCI_ENDPOINT_TYPE = BP_BITS(5, 3);
constexpr uint64_t XHCI_ENDPOINT_BURST = BP_BITS(15, 8);
constexpr uint64_t XHCI_ENDPOINT_PACKET = BP_BITS(31, 16);

struct xhci_endpoint_context {
    uint32_t state;
    uint32_t format;
    uint64_t ring; /* with the cycle bit */
    uint32_t average_length;
    uint32_t reserved[11];
};

struct xhci_debug_context {
    uint64_t strings[XHCI_STRINGS];
    uint8_t string_sizes[XHCI_STRINGS];
    uint32_t reserved[7];
    struct xhci_endpoint_context endpoints[XHCI_DIRECTIONS];
};

#endif
