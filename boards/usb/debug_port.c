/* The driver of the xHCI Debug Capability. Whatever goes wrong, it starts again from nothing. */
#include "boards/usb/debug_port.h"

#include "hal/x86/hardware.h"
#include "kernel/counter/control.h"
#include "kernel/counter/freestanding.h"

/* As Linux's debug port has them, so that a Linux host also offers it as /dev/ttyUSBn. */
enum {
    VENDOR = 0x1d6b,
    PRODUCT = 0x0010,
    REVISION = 0x0010,
    PROTOCOL = 1,
};

enum {
    STRING_DESCRIPTOR = 3,
    TRANSFERS_PER_LAP = DEBUG_PORT_TRBS - 1, /* the last TRB links back to the first */
    STARTING_POLLS = 1000,
};

static uint32_t read_register(const struct debug_port *port, uint32_t offset)
{
    return bp_x86_read_mmio(&port->registers[offset / sizeof(uint32_t)]);
}

static void write_register(const struct debug_port *port, uint32_t offset, uint32_t value)
{
    /* The controller may look at memory as soon as it sees the write. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bp_x86_write_mmio(&port->registers[offset / sizeof(uint32_t)], value);
}

static uint64_t bus_address(const struct debug_port *port, const void *member)
{
    return port->bus_address + (uint64_t)((const uint8_t *)member - (const uint8_t *)port);
}

static void write_address(const struct debug_port *port, uint32_t offset, const void *member)
{
    const uint64_t address = bus_address(port, member);

    write_register(port, offset, (uint32_t)address);
    write_register(port, offset + sizeof(uint32_t), (uint32_t)(address >> 32));
}

/* A ring starts as zeros, so its first lap is marked by ones. */
static uint32_t cycle_of_lap(uint32_t lap)
{
    return lap % 2 == 0 ? TRB_CYCLE : 0;
}

static void describe_strings(struct debug_port *port)
{
    /* The first is the list of languages: US English. */
    static const uint16_t *const texts[XHCI_STRINGS] = {u"\x0409", u"bareperf",
                                                        u"bareperf debug port", u"0001"};
    struct debug_connection *connection = &port->connection;

    for (int i = 0; i < XHCI_STRINGS; i++) {
        uint8_t *const descriptor = connection->strings[i];
        uint8_t size = 2;

        for (const uint16_t *unit = texts[i]; *unit; unit++, size += sizeof *unit)
            memcpy(descriptor + size, unit, sizeof *unit);
        descriptor[0] = size;
        descriptor[1] = STRING_DESCRIPTOR;
        connection->context.strings[i] = bus_address(port, descriptor);
        connection->context.string_sizes[i] = size;
    }
}

static void describe_endpoint(struct debug_port *port, enum xhci_direction direction)
{
    const uint32_t burst = BP_FIELD_GET(read_register(port, DBC_CONTROL), DBC_MAX_BURST);
    const uint32_t type = direction == XHCI_OUT ? XHCI_BULK_OUT : XHCI_BULK_IN;

    port->connection.context.endpoints[direction] = (struct xhci_endpoint_context){
        .format = BP_FIELD_MAKE(XHCI_ENDPOINT_TYPE, type) |
                  BP_FIELD_MAKE(XHCI_ENDPOINT_BURST, burst) |
                  BP_FIELD_MAKE(XHCI_ENDPOINT_PACKET, XHCI_PACKET_SIZE),
        .ring = bus_address(port, port->connection.rings[direction].trbs) | cycle_of_lap(0),
        .average_length = XHCI_PACKET_SIZE,
    };
}

static void start(struct debug_port *port)
{
    struct debug_connection *connection = &port->connection;

    memset(connection, 0, sizeof *connection);
    describe_strings(port);
    describe_endpoint(port, XHCI_OUT);
    describe_endpoint(port, XHCI_IN);
    connection->segment.address = bus_address(port, connection->events);
    connection->segment.trb_count = DEBUG_PORT_TRBS;

    write_register(port, DBC_SEGMENT_COUNT, 1);
    write_address(port, DBC_SEGMENT_TABLE, &connection->segment);
    write_address(port, DBC_EVENT_DEQUEUE, connection->events);
    write_address(port, DBC_CONTEXT, &connection->context);
    write_register(port, DBC_VENDOR,
                   BP_FIELD_MAKE(DBC_VENDOR_ID, VENDOR) |
                       BP_FIELD_MAKE(DBC_VENDOR_PROTOCOL, PROTOCOL));
    write_register(port, DBC_PRODUCT,
                   BP_FIELD_MAKE(DBC_PRODUCT_ID, PRODUCT) |
                       BP_FIELD_MAKE(DBC_PRODUCT_REVISION, REVISION));
    write_register(port, DBC_CONTROL, DBC_ENABLE | DBC_LINK_EVENTS);
    port->stage = DEBUG_PORT_STARTING;
    port->polls_left = STARTING_POLLS;
}

static void stop(struct debug_port *port)
{
    write_register(port, DBC_CONTROL, 0);
    port->stage = DEBUG_PORT_STOPPING;
}

bool debug_port_init(struct debug_port *port, uint64_t address,
                     const struct xhci_controller *controller)
{
    memset(port, 0, sizeof *port);
    port->controller = *controller;
    port->bus_address = address;
    port->registers = xhci_find_debug_port(controller);
    if (!port->registers)
        return false;
    xhci_take_from_firmware(controller);
    stop(port);
    return true;
}

static void queue_transfer(struct debug_port *port, enum xhci_direction direction,
                           const uint8_t *buffer, uint32_t size)
{
    struct transfer_ring *ring = &port->connection.rings[direction];
    struct xhci_trb *trb = &ring->trbs[ring->queued % TRANSFERS_PER_LAP];
    const uint32_t cycle = cycle_of_lap(ring->queued / TRANSFERS_PER_LAP);

    /* The cycle bit hands a TRB over, so it changes last. */
    trb->address = bus_address(port, buffer);
    trb->status = size;
    BP_PUBLISH(trb->control, BP_FIELD_MAKE(TRB_TYPE, TRB_NORMAL) | TRB_EVENT_WHEN_DONE | cycle);
    ring->queued = (ring->queued + 1) % (2 * TRANSFERS_PER_LAP);
    ring->size = size;
    if (ring->queued % TRANSFERS_PER_LAP == 0) {
        trb[1].address = bus_address(port, ring->trbs);
        BP_PUBLISH(trb[1].control, BP_FIELD_MAKE(TRB_TYPE, TRB_LINK) | TRB_TOGGLE_CYCLE | cycle);
    }
    write_register(port, DBC_DOORBELL, BP_FIELD_MAKE(DBC_DOORBELL_RING, direction));
}

static void queue_transfers(struct debug_port *port)
{
    struct debug_connection *connection = &port->connection;
    const uint32_t first = connection->output_sent % DEBUG_PORT_OUTPUT;
    uint32_t size = connection->output_written - connection->output_sent;

    if (size > DEBUG_PORT_OUTPUT - first)
        size = DEBUG_PORT_OUTPUT - first;
    /* Only a short packet ends the host's read at once. */
    if (size != 0 && connection->rings[XHCI_OUT].size == 0)
        queue_transfer(port, XHCI_OUT, connection->output + first,
                       size - (size % XHCI_PACKET_SIZE == 0));
    if (connection->input_taken == connection->input_size && connection->rings[XHCI_IN].size == 0)
        queue_transfer(port, XHCI_IN, connection->input, sizeof connection->input);
}

/* AMD and Intel number the endpoints differently, so the TRB's address tells which it was. */
static bool finish_transfer(struct debug_port *port, const struct xhci_trb *event)
{
    struct debug_connection *connection = &port->connection;
    const bool sent = event->address < bus_address(port, connection->rings[XHCI_IN].trbs);
    struct transfer_ring *ring = &connection->rings[sent ? XHCI_OUT : XHCI_IN];
    const uint32_t completion = BP_FIELD_GET(event->status, TRB_COMPLETION);
    const uint32_t left = BP_FIELD_GET(event->status, TRB_BYTES_LEFT);

    if ((completion != XHCI_SUCCESS && completion != XHCI_SHORT_PACKET) || left > ring->size)
        return false;
    if (sent) {
        connection->output_sent += ring->size - left;
    } else {
        connection->input_size = ring->size - left;
        connection->input_taken = 0;
    }
    ring->size = 0;
    return true;
}

/* Returns false after a transfer that failed. */
static bool take_events(struct debug_port *port)
{
    struct debug_connection *connection = &port->connection;

    for (int i = 0; i < DEBUG_PORT_TRBS; i++) {
        const uint32_t taken = connection->events_taken;
        const struct xhci_trb *event = &connection->events[taken % DEBUG_PORT_TRBS];
        const uint32_t control = BP_OBSERVE(event->control);
        const uint32_t type = BP_FIELD_GET(control, TRB_TYPE);

        if ((control & TRB_CYCLE) != cycle_of_lap(taken / DEBUG_PORT_TRBS))
            break;
        if (type == TRB_TRANSFER_EVENT && !finish_transfer(port, event))
            return false;
        /* Writing the changes back clears them. */
        if (type == TRB_PORT_EVENT)
            write_register(port, DBC_PORT, read_register(port, DBC_PORT));
        connection->events_taken++;
        write_address(port, DBC_EVENT_DEQUEUE, &connection->events[(taken + 1) % DEBUG_PORT_TRBS]);
    }
    return true;
}

void debug_port_poll(struct debug_port *port)
{
    const uint32_t control = read_register(port, DBC_CONTROL);
    const uint32_t health = control & (DBC_ENABLE | DBC_RUNNING | DBC_RUN_CHANGED | DBC_HALTED);

    switch (port->stage) {
    case DEBUG_PORT_STOPPING:
        if (!(control & DBC_ENABLE))
            start(port);
        break;
    case DEBUG_PORT_STARTING:
        if (control & DBC_ENABLE) {
            xhci_wake_ports(&port->controller);
            port->stage = DEBUG_PORT_WAITING;
        } else if (--port->polls_left == 0) {
            stop(port);
        }
        break;
    case DEBUG_PORT_WAITING:
        if (!(control & DBC_ENABLE) || !take_events(port)) {
            stop(port);
        } else if (control & DBC_RUNNING) {
            /* Until a change from an earlier connection is cleared, the doorbell is deaf. */
            write_register(port, DBC_CONTROL, DBC_ENABLE | DBC_LINK_EVENTS | DBC_RUN_CHANGED);
            port->stage = DEBUG_PORT_RUNNING;
        }
        break;
    case DEBUG_PORT_RUNNING:
        if (health == (DBC_ENABLE | DBC_RUNNING) && take_events(port))
            queue_transfers(port);
        else
            stop(port);
        break;
    }
}

bool debug_port_read(struct debug_port *port, uint8_t *byte)
{
    struct debug_connection *connection = &port->connection;

    if (connection->input_taken == connection->input_size)
        return false;
    *byte = connection->input[connection->input_taken++];
    return true;
}

size_t debug_port_room(const struct debug_port *port)
{
    const uint32_t waiting = port->connection.output_written - port->connection.output_sent;

    return DEBUG_PORT_OUTPUT - (port->stage == DEBUG_PORT_RUNNING ? waiting : 0);
}

void debug_port_write(struct debug_port *port, uint8_t byte)
{
    struct debug_connection *connection = &port->connection;

    if (port->stage == DEBUG_PORT_RUNNING)
        connection->output[connection->output_written++ % DEBUG_PORT_OUTPUT] = byte;
}
