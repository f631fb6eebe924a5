/*
 * The target's side of a stream link. The input is a list of lengths, each with its bytes: those of
 * an odd one arrive in a sound frame, and the others bare.
 */
#include <string.h>

#include "kernel/agent/wire.h"
#include "qemu-tests/fuzz/area.h"
#include "qemu-tests/fuzz/fuzz.h"

static void assert_answers_are_sound(struct bp_wire *wire, struct bp_frame_reader *host)
{
    size_t sent = 0;

    for (uint8_t byte; bp_wire_transmit(wire, &byte); sent++) {
        g_assert(sent < BP_WIRE_PIECES * BP_FRAME_MAX);
        g_assert(bp_line_take(host, &byte) != BP_LINE_NOISE);
    }
}

static void receive_next(struct bp_wire *wire, struct bp_bytes *input)
{
    uint8_t body[BP_FRAME_BODY_MAX];
    uint8_t line[BP_FRAME_MAX];
    uint16_t length;

    fuzz_take(input, &length, sizeof length);

    const size_t size = length / 2 % (sizeof body + 1);

    fuzz_take(input, body, size);
    memcpy(line, body, size);

    const uint8_t *end = length % 2 ? bp_line_put_frame(line, body, size) : line + size;

    for (uint8_t *byte = line; byte < end; byte++)
        (void)bp_wire_receive(wire, byte);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree struct bp_control *control = area_new();
    const struct bp_control before = *control;
    struct bp_bytes input = {data, size};
    struct bp_frame_reader host = {};
    struct bp_wire wire;

    bp_wire_init(&wire, control);
    while (input.size > 0) {
        receive_next(&wire, &input);
        assert_answers_are_sound(&wire, &host);
        wire.mailbox->answered = wire.mailbox->asked;
    }

    /* A host may write the mailbox, and free sealed blocks. It may do nothing else. */
    g_assert(memcmp((const char *)control, (const char *)&before, sizeof before) == 0);
    g_assert(wire.mailbox->size <= BP_MESSAGE_MAX);
    for (uint32_t cpu = 0; cpu < control->target.cpus; cpu++) {
        const struct bp_ring *ring = bp_ring_of(control, cpu);

        g_assert(ring->head == 1 && ring->heartbeat == 0 && ring->tail <= ring->head);
    }
    return 0;
}
