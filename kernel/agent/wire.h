/*
 * The target's side of a stream link: a UART, or any other line of bytes. It reaches the shared
 * area and nothing else. Messages go to the agent through the mailbox, so it needs no thread, and
 * still hands out the blocks when there is no agent, or after a panic.
 *
 * No call waits or touches a device. Make them from the line's interrupt or a timer's, never from
 * an NMI, and one at a time: the console's lock will do.
 */
#ifndef BP_WIRE_H
#define BP_WIRE_H

#include "kernel/agent/frame.h"
#include "kernel/agent/wire_format.h"

struct bp_wire {
    struct bp_control *control;
    struct bp_mailbox *mailbox;

    struct bp_wire_request request; /* being answered; bit 0 of its `pieces` stands for `piece` */
    uint32_t piece;

    uint32_t message; /* the serial of the one that is being put together in the mailbox */
    uint64_t arrived;

    uint32_t heard_at; /* CPU 0's heartbeat at the last sign of a host */
    bool text_went_last;
    uint32_t text_size;
    uint32_t line_size;
    uint32_t line_sent;

    struct bp_frame_reader reader;
    uint8_t text[BP_WIRE_PIECE];
    uint8_t line[BP_FRAME_MAX];
};

/* After bp_init(), with system->control. */
void bp_wire_init(struct bp_wire *wire, struct bp_control *control);

/*
 * Takes a byte that has arrived. Returns true if it is for the console instead. Noise can make a
 * frame look like typing, so none is until no host has spoken for 1,000 of bp_tick().
 */
bool bp_wire_receive(struct bp_wire *wire, uint8_t *byte);

/* Call it while the line has room. Returns false if there is no byte to send. */
bool bp_wire_transmit(struct bp_wire *wire, uint8_t *byte);

/* Queues console text, which takes turns with frames. Returns how many bytes there was room for. */
size_t bp_wire_print(struct bp_wire *wire, const void *text, size_t size);

#endif
