/*
 * The xHCI Debug Capability as a line of bytes. To the host it is the USB device 1d6b:0010. It is
 * polled, never waits, and comes back by itself after an unplugged cable or a controller's reset.
 *
 * It has run only against the register model in debug_port_test.c, and never on silicon.
 */
#ifndef BOARDS_USB_DEBUG_PORT_H
#define BOARDS_USB_DEBUG_PORT_H

#include <stddef.h>

#include "boards/usb/controller.h"

enum {
    DEBUG_PORT_TRBS = 16,
    DEBUG_PORT_OUTPUT = 4096,
    DEBUG_PORT_STRING = 64,
};

enum debug_port_stage {
    DEBUG_PORT_STOPPING,
    DEBUG_PORT_STARTING,
    DEBUG_PORT_WAITING, /* for a host */
    DEBUG_PORT_RUNNING,
};

/* Each has one transfer under way at most. */
struct transfer_ring {
    alignas(64) struct xhci_trb trbs[DEBUG_PORT_TRBS];
    uint32_t queued; /* transfers so far, over two laps */
    uint32_t size;   /* of the one under way, or 0 */
};

/* All that a restart forgets. Its alignment keeps each buffer from crossing a 64 KiB boundary. */
struct debug_connection {
    alignas(DEBUG_PORT_OUTPUT) uint8_t output[DEBUG_PORT_OUTPUT];
    uint8_t input[XHCI_PACKET_SIZE];
    struct xhci_debug_context context;
    struct xhci_trb events[DEBUG_PORT_TRBS];
    struct xhci_segment segment;
    struct transfer_ring rings[XHCI_DIRECTIONS];
    uint8_t strings[XHCI_STRINGS][DEBUG_PORT_STRING];

    uint32_t events_taken;
    uint32_t output_written; /* these two only grow, and wrap */
    uint32_t output_sent;
    uint32_t input_size;
    uint32_t input_taken;
};

/* Physically contiguous. */
struct debug_port {
    struct debug_connection connection;
    struct xhci_controller controller;
    volatile uint32_t *registers;
    uint64_t bus_address;
    enum debug_port_stage stage;
    uint32_t polls_left; /* for it to start */
};

/* `bus_address` is where the controller finds `port`. False if it has no Debug Capability. */
bool debug_port_init(struct debug_port *port, uint64_t bus_address,
                     const struct xhci_controller *controller);

/* Sends what was written, and takes in what has come. Call it about every millisecond. */
void debug_port_poll(struct debug_port *port);

/* Returns false if no byte is waiting. */
bool debug_port_read(struct debug_port *port, uint8_t *byte);

/* How many bytes may be written now. With no host they are dropped, as a UART's would be. */
size_t debug_port_room(const struct debug_port *port);
void debug_port_write(struct debug_port *port, uint8_t byte);

#endif
