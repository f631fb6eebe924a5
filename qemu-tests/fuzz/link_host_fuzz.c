/*
 * The host's side of a stream link, against a target that lies. The real target's side answers, and
 * the input is a list of changes to its answers, most of them made before the CRC is.
 */
#include <string.h>

#include "host/link/stream.h"
#include "kernel/agent/wire.h"
#include "qemu-tests/fuzz/area.h"
#include "qemu-tests/fuzz/fuzz.h"

enum {
    /* The host takes the word of a target that claims so many blocks, until Ctrl-C. */
    FRAMES_BEFORE_SILENCE = 2000,
};

enum lie_kind {
    LIE_BYTE,
    LIE_LENGTH,
    LIE_ON_THE_LINE,
    LIE_KINDS
};

struct lie {
    uint8_t frames_before;
    uint8_t kind;
    uint8_t at;
    uint8_t value;
};

static struct target {
    struct bp_wire wire;
    struct bp_frame_reader answer;
    struct bp_bytes lies;
    struct lie next;
    unsigned frames;
    int64_t clock;
} target;

/* These two stand in for GLib's, so that an input has one outcome, and none waits. */
gint64 g_get_monotonic_time(void)
{
    return target.clock += 100;
}

guint32 g_random_int(void)
{
    return UINT16_MAX - 5; /* the tags wrap */
}

static gssize tell_lies(uint8_t *line)
{
    uint8_t *body = target.answer.body;
    size_t size = target.answer.size;
    struct lie late = {};

    while (target.lies.size > 0 && target.next.frames_before-- == 0) {
        const struct lie lie = target.next;

        if (lie.kind % LIE_KINDS == LIE_BYTE)
            body[lie.at % BP_FRAME_BODY_MAX] ^= lie.value;
        else if (lie.kind % LIE_KINDS == LIE_LENGTH)
            size = lie.at % (BP_FRAME_BODY_MAX + 1);
        else
            late = lie;
        fuzz_take(&target.lies, &target.next, sizeof target.next);
    }

    const gssize line_size = bp_line_put_frame(line, body, size) - line;

    line[late.at % line_size] ^= late.value;
    return line_size;
}

static gssize read_line(struct transport *line, uint8_t *bytes, int timeout_ms, GError **error)
{
    (void)line, (void)timeout_ms, (void)error;
    for (uint8_t byte;
         target.frames < FRAMES_BEFORE_SILENCE && bp_wire_transmit(&target.wire, &byte);) {
        if (bp_line_take(&target.answer, &byte) == BP_LINE_FRAME) {
            target.frames++;
            return tell_lies(bytes);
        }
    }
    return 0;
}

static bool write_line(struct transport *line, const uint8_t *bytes, size_t size, GError **error)
{
    (void)line, (void)error;
    for (size_t i = 0; i < size; i++)
        (void)bp_wire_receive(&target.wire, &(uint8_t){bytes[i]});
    target.wire.mailbox->answered = target.wire.mailbox->asked;
    return true;
}

static void close_line(struct transport *line)
{
    g_free(line);
}

static bool check_block(void *context, const struct bp_block *block, GError **error)
{
    const struct bp_control *control = context;

    (void)error;
    g_assert(block->cpu < control->target.cpus);
    g_assert(sizeof *block + block->length <= control->geometry.block_size);
    return true;
}

static bool converse(struct link *link, enum link_blocks which, GError **error)
{
    static const uint64_t request[BP_WIRE_PIECE / 4];
    g_autoptr(GByteArray) reply = g_byte_array_new();
    const struct link_type *type = link->type;
    struct bp_control control;

    return type->read_control(link, &control, error) &&
           type->send(link, request, sizeof request, error) && type->receive(link, reply, error) &&
           type->take_blocks(link, which, &(struct block_sink){check_block, &control}, error) &&
           type->wait(link, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct transport_type type = {"", read_line, write_line, nullptr, close_line};
    const struct transport line = {.type = &type, .name = g_strdup("the line")};
    g_autofree struct bp_control *control = area_new();
    g_autoptr(GError) error = nullptr;

    target = (struct target){.lies = {data, size}};
    fuzz_take(&target.lies, &target.next, sizeof target.next);
    bp_wire_init(&target.wire, control);

    g_autoptr(Link) link = stream_link_over(g_memdup2(&line, sizeof line), LINK_CONTROL, &error);
    const bool done =
        link && converse(link, LINK_SEALED, &error) && converse(link, LINK_ALL, &error);

    g_assert(done == !error);
    g_assert(done || size > sizeof(struct lie));
    return 0;
}
