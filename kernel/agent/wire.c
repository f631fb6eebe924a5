/* Answers a stream link's requests from the shared area, and trusts none of them. */
#include "kernel/agent/wire.h"

#include "kernel/counter/freestanding.h"

enum {
    QUIET_TICKS = 1000,
    WIRE_WORD = sizeof(uint32_t),
    STATUS_HEAD = offsetof(struct bp_wire_status, rings),
};

_Static_assert(sizeof(struct bp_wire_request) + BP_WIRE_PIECE == BP_FRAME_BODY_MAX,
               "the longest frame is a request with a piece");
_Static_assert(BP_MESSAGE_MAX <= BP_WIRE_PIECES * BP_WIRE_PIECE, "each piece has a bit");
_Static_assert(offsetof(struct bp_control, target) - offsetof(struct bp_control, boot_id) ==
                   STATUS_HEAD,
               "a status starts as a stretch of the control block");

/* Aligned to a word, and readable up to the end of its last one. */
struct wire_source {
    const void *start;
    uint32_t size;
};

static uint32_t wire_ticks(const struct bp_wire *wire)
{
    return BP_OBSERVE(bp_ring_of(wire->control, 0)->heartbeat);
}

void bp_wire_init(struct bp_wire *wire, struct bp_control *control)
{
    memset(wire, 0, sizeof *wire);
    wire->control = control;
    wire->mailbox = (struct bp_mailbox *)((uint8_t *)control + control->mailbox_offset);
    wire->heard_at = wire_ticks(wire) - QUIET_TICKS;
}

/* NULL unless the request is about the measurement that has the rings now. */
static struct bp_ring *find_ring(struct bp_control *control, const struct bp_wire_request *request)
{
    if (BP_OBSERVE(control->state.phase) == BP_PHASE_IDLE || request->run != control->state.run ||
        request->cpu >= control->target.cpus)
        return NULL;
    return bp_ring_of(control, request->cpu);
}

static struct wire_source find_block(struct bp_control *control,
                                     const struct bp_wire_request *request)
{
    const struct bp_geometry *geometry = &control->geometry;
    const struct bp_ring *ring = find_ring(control, request);

    if (!ring || BP_OBSERVE(ring->head) - request->serial >= geometry->block_count)
        return (struct wire_source){0};

    const struct bp_block *block =
        (const void *)((const uint8_t *)ring + bp_block_offset(geometry, request->serial));
    const uint32_t size = sizeof *block + BP_OBSERVE(block->length);

    if (block->sequence != request->serial || size > geometry->block_size)
        return (struct wire_source){0};
    return (struct wire_source){block, size};
}

static struct wire_source find_object(const struct bp_wire *wire)
{
    struct bp_control *control = wire->control;
    const struct bp_mailbox *mailbox = wire->mailbox;

    switch (wire->request.kind) {
    case BP_WIRE_STATUS:
        return (struct wire_source){
            &control->boot_id, STATUS_HEAD + control->target.cpus * sizeof(struct bp_wire_ring)};
    case BP_WIRE_CONTROL:
        return (struct wire_source){control,
                                    offsetof(struct bp_control, events) +
                                        control->settings.event_count * sizeof *control->events};
    case BP_WIRE_BLOCK:
        return find_block(control, &wire->request);
    case BP_WIRE_POST:
        return (struct wire_source){&wire->arrived, sizeof wire->arrived};
    case BP_WIRE_REPLY:
        if (BP_OBSERVE(mailbox->answered) == wire->request.serial)
            return (struct wire_source){mailbox->message, mailbox->size};
        break;
    default:
        break;
    }
    return (struct wire_source){0};
}

/* Other CPUs go on writing, so each word is read in one piece, and in order. */
static uint32_t object_word(const struct bp_wire *wire, const void *object, uint32_t offset)
{
    static const uint8_t ring_fields[] = {
        offsetof(struct bp_ring, head),
        offsetof(struct bp_ring, heartbeat),
        offsetof(struct bp_ring, tail),
    };

    if (wire->request.kind == BP_WIRE_STATUS && offset >= STATUS_HEAD) {
        const uint32_t field = (offset - STATUS_HEAD) / WIRE_WORD;

        object = bp_ring_of(wire->control, field / sizeof ring_fields);
        offset = ring_fields[field % sizeof ring_fields];
    }
    return BP_OBSERVE(*(const uint32_t *)((const uint8_t *)object + offset));
}

static void skip_unwanted(struct bp_wire *wire)
{
    for (; wire->request.pieces != 0 && !(wire->request.pieces & 1); wire->piece++)
        wire->request.pieces >>= 1;
}

static uint8_t *put_answer(struct bp_wire *wire)
{
    struct {
        struct bp_wire_answer head;
        uint8_t bytes[BP_WIRE_PIECE];
    } answer;
    struct wire_source object = find_object(wire);
    const uint32_t start = wire->piece * BP_WIRE_PIECE;
    uint32_t size = start < object.size ? object.size - start : 0;

    if (size > BP_WIRE_PIECE)
        size = BP_WIRE_PIECE;
    for (uint32_t done = 0; done < size; done += WIRE_WORD) {
        const uint32_t word = object_word(wire, object.start, start + done);

        __builtin_memcpy(answer.bytes + done, &word, WIRE_WORD);
    }
    /* A flight recorder may have written over the block meanwhile. */
    if (find_object(wire).size == 0)
        object.size = size = 0;

    answer.head =
        (struct bp_wire_answer){BP_WIRE_VERSION | BP_WIRE_FROM_TARGET, (uint8_t)wire->piece,
                                wire->request.tag, (uint16_t)object.size};
    wire->request.pieces &= ~UINT64_C(1);
    skip_unwanted(wire);
    if (wire->piece * BP_WIRE_PIECE >= object.size)
        wire->request.pieces = 0;
    if (wire->request.pieces == 0)
        answer.head.piece |= BP_WIRE_LAST;
    return bp_line_put_frame(wire->line, &answer, sizeof answer.head + size);
}

bool bp_wire_transmit(struct bp_wire *wire, uint8_t *byte)
{
    if (wire->line_sent == wire->line_size) {
        const bool answering = wire->request.pieces != 0;
        const bool printing = wire->text_size != 0 && !(answering && wire->text_went_last);

        if (!answering && !printing)
            return false;

        const uint8_t *end =
            printing ? bp_line_put_text(wire->line, wire->text, wire->text_size) : put_answer(wire);

        if (printing)
            wire->text_size = 0;
        wire->text_went_last = printing;
        wire->line_size = (uint32_t)(end - wire->line);
        wire->line_sent = 0;
    }
    *byte = wire->line[wire->line_sent++];
    return true;
}

size_t bp_wire_print(struct bp_wire *wire, const void *text, size_t size)
{
    const size_t room = sizeof wire->text - wire->text_size;

    if (size > room)
        size = room;
    memcpy(wire->text + wire->text_size, text, size);
    wire->text_size += size;
    return size;
}

/* The tail only moves towards the head, so a repeat or a lie frees nothing that is still open. */
static void move_tail(struct bp_control *control, const struct bp_wire_request *request)
{
    struct bp_ring *ring = find_ring(control, request);

    if (ring && request->serial - ring->tail <= BP_OBSERVE(ring->head) - ring->tail)
        BP_PUBLISH(ring->tail, request->serial);
}

/* Not while the agent has the mailbox, and not for a message that it has been given already. */
static bool may_write_message(struct bp_wire *wire, uint32_t serial)
{
    const struct bp_mailbox *mailbox = wire->mailbox;

    if (wire->message != serial)
        wire->arrived = 0;
    wire->message = serial;
    return mailbox->asked != serial && mailbox->asked == BP_OBSERVE(mailbox->answered);
}

static void serve_frame(struct bp_wire *wire, const uint8_t *body, size_t size)
{
    struct bp_mailbox *mailbox = wire->mailbox;
    /* What cannot be understood gets an empty answer, which tells the host our version. */
    struct bp_wire_request request = {.pieces = 1};

    if (body[0] == BP_WIRE_VERSION && size >= sizeof request) {
        memcpy(&request, body, sizeof request);
        size -= sizeof request;
    }
    switch (request.kind) {
    case BP_WIRE_FREE:
        move_tail(wire->control, &request);
        return;
    case BP_WIRE_PUT:
        if (may_write_message(wire, request.serial) && request.offset + size <= BP_MESSAGE_MAX) {
            memcpy(mailbox->message + request.offset, body + sizeof request, size);
            wire->arrived |= request.pieces;
        }
        return;
    case BP_WIRE_POST:
        if (may_write_message(wire, request.serial) && wire->arrived == request.pieces &&
            request.offset <= BP_MESSAGE_MAX) {
            mailbox->size = request.offset;
            BP_PUBLISH(mailbox->asked, request.serial);
        }
        request.pieces = 1;
        break;
    default:
        break;
    }
    /* A host that asks anew has given up on the rest of its last request. */
    wire->request = request;
    wire->piece = 0;
    skip_unwanted(wire);
}

bool bp_wire_receive(struct bp_wire *wire, uint8_t *byte)
{
    const enum bp_line_event event = bp_line_take(&wire->reader, byte);

    if (event == BP_LINE_TEXT)
        return wire_ticks(wire) - wire->heard_at >= QUIET_TICKS;
    wire->heard_at = wire_ticks(wire);
    if (event == BP_LINE_FRAME && !(wire->reader.body[0] & BP_WIRE_FROM_TARGET))
        serve_frame(wire, wire->reader.body, wire->reader.size);
    return false;
}
