/* A link's control block, blocks and messages, in terms of a stream link's objects. */
#include "host/link/stream.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/error.h"
#include "host/link/exchange.h"
#include "host/machine/interrupt.h"
#include "kernel/agent/protocol.h"

enum {
    IDLE_MS = 50,
    REPLY_MS = 2,
    /* How long one call goes on taking sealed blocks: the screen and Ctrl-C wait for it. */
    TURN = G_USEC_PER_SEC / 10,
    PIECES_PER_POST = 16,
    /* The agent may still be at work on the last message of a host that was killed. */
    POST_PATIENCE = 5 * G_USEC_PER_SEC,
    CONTROL_TRIES = 8,
};

struct stream {
    struct link link;
    enum link_access access;
    struct exchange *exchange;
    struct wire_object object;
    GError *gone; /* why this is no longer the target that it was */

    struct bp_control control; /* checked; all zeros at first */
    struct bp_wire_status status;
    uint32_t cpus; /* in the status */

    uint32_t message; /* the serial of the last one */
    int reply_wait_ms;

    bool reading;               /* `next` is for control.state.run */
    uint32_t next[BP_MAX_CPUS]; /* the first block of each ring that was not taken yet */
    uint32_t turn;              /* the CPU whose ring comes next */
    bool took_blocks;           /* since the last wait, so that more may be there at once */
};

static bool fetch(struct stream *stream, struct bp_wire_request request, GError **error)
{
    if (!stream->gone)
        return exchange_fetch(stream->exchange, request, &stream->object, error);
    g_propagate_error(error, g_error_copy(stream->gone));
    return false;
}

static bool report_nonsense(const struct stream *stream, GError **error)
{
    return lose_target(error,
                       "the target on %s gives answers that make no sense (is its memory "
                       "damaged?)",
                       stream->link.name);
}

/* A port need not give its boots an id, so anything that runs backwards counts too. */
static bool has_rebooted(const struct bp_wire_status *old, const struct bp_wire_status *fresh)
{
    return fresh->boot_id != old->boot_id || fresh->state.run < old->state.run ||
           (int32_t)(fresh->rings[0].heartbeat - old->rings[0].heartbeat) < 0;
}

static bool read_status(struct stream *stream, GError **error)
{
    const size_t head = offsetof(struct bp_wire_status, rings);
    const struct bp_wire_status *fresh = (const void *)stream->object.bytes;

    if (!fetch(stream, (struct bp_wire_request){.kind = BP_WIRE_STATUS}, error))
        return false;
    if (stream->object.size < head + sizeof *fresh->rings || stream->object.size > sizeof *fresh)
        return report_nonsense(stream, error);

    const uint32_t cpus = (stream->object.size - head) / sizeof *fresh->rings;

    if (stream->cpus && (cpus != stream->cpus || has_rebooted(&stream->status, fresh))) {
        (void)lose_target(&stream->gone, "the target on %s has rebooted", stream->link.name);
        g_propagate_error(error, g_error_copy(stream->gone));
        return false;
    }
    stream->cpus = cpus;
    memcpy(&stream->status, fresh, stream->object.size);
    return true;
}

static bool is_same_stage(const struct bp_state *one, const struct bp_state *other)
{
    return one->run == other->run && one->phase == other->phase;
}

/* Its pieces belong together only if the statuses before and after it show the same stage. */
static bool read_whole_control(struct stream *stream, struct bp_control *control, GError **error)
{
    for (int i = 0; i < CONTROL_TRIES; i++) {
        const struct bp_state before = stream->status.state;

        if (!fetch(stream, (struct bp_wire_request){.kind = BP_WIRE_CONTROL}, error))
            return false;
        *control = (struct bp_control){};
        memcpy(control, stream->object.bytes, MIN(stream->object.size, sizeof *control));
        if (!read_status(stream, error))
            return false;
        if (is_same_stage(&before, &stream->status.state))
            return true;
    }
    return report_nonsense(stream, error);
}

static bool refresh_control(struct stream *stream, GError **error)
{
    struct bp_control fresh = stream->control;

    if (!read_status(stream, error))
        return false;
    if ((fresh.version == 0 || !is_same_stage(&fresh.state, &stream->status.state)) &&
        !read_whole_control(stream, &fresh, error))
        return false;
    fresh.state = stream->status.state;
    if (!link_check_control(&fresh, error))
        return false;
    if (fresh.target.cpus != stream->cpus)
        return report_nonsense(stream, error);
    if (fresh.state.run != stream->control.state.run)
        stream->reading = false;
    stream->control = fresh;
    return true;
}

static bool stream_read_control(struct link *link, struct bp_control *control, GError **error)
{
    struct stream *stream = (struct stream *)link;

    if (!refresh_control(stream, error))
        return false;
    *control = stream->control;
    return true;
}

static struct bp_wire_request about_next_block(const struct stream *stream, enum bp_wire_kind kind,
                                               uint32_t cpu)
{
    return (struct bp_wire_request){.kind = kind,
                                    .cpu = (uint16_t)cpu,
                                    .run = stream->control.state.run,
                                    .serial = stream->next[cpu]};
}

static void acknowledge(struct stream *stream, uint32_t cpu)
{
    uint32_t *tail = &stream->status.rings[cpu].tail;

    /* If this is lost, the next status brings the old tail back, and it is sent again. */
    if (stream->access == LINK_CONTROL && *tail != stream->next[cpu])
        exchange_tell(stream->exchange, about_next_block(stream, BP_WIRE_FREE, cpu), nullptr, 0);
    *tail = stream->next[cpu];
}

static uint32_t sealed_blocks(const struct stream *stream, uint32_t cpu)
{
    return stream->status.rings[cpu].head - stream->next[cpu];
}

/* None once the rings have gone to another measurement. */
static uint64_t backlog(const struct stream *stream)
{
    const bool ours = stream->status.state.run == stream->control.state.run;
    uint64_t blocks = 0;

    for (uint32_t cpu = 0; ours && cpu < stream->cpus; cpu++)
        blocks += sealed_blocks(stream, cpu);
    return blocks;
}

static bool take_block(struct stream *stream, uint32_t cpu, const struct block_sink *sink,
                       GError **error)
{
    struct bp_block *block = (struct bp_block *)stream->object.bytes;

    if (!fetch(stream, about_next_block(stream, BP_WIRE_BLOCK, cpu), error))
        return false;

    const size_t size = stream->object.size;

    /* Unless it has rebooted, the decoder reports the block by the gap in the sequence. */
    if (size < sizeof *block || size > stream->control.geometry.block_size ||
        block->sequence != stream->next[cpu] || block->cpu != cpu)
        return read_status(stream, error);

    /* The header may have come last, when an open block had grown or been sealed. */
    block->length = (uint16_t)(size - sizeof *block);
    if (sealed_blocks(stream, cpu) == 0)
        block->end_time = 0;
    return sink->take(sink->context, block, error);
}

/* Moves each ring's `next` up to the oldest block that is still there. */
static void catch_up(struct stream *stream)
{
    for (uint32_t cpu = 0; cpu < stream->cpus; cpu++) {
        const struct bp_wire_ring *ring = &stream->status.rings[cpu];

        if (!stream->reading)
            stream->next[cpu] = stream->access == LINK_CONTROL ? ring->tail : 0;
        stream->next[cpu] =
            link_oldest_block(&stream->control.geometry, ring->head, stream->next[cpu]);
        acknowledge(stream, cpu);
    }
    stream->reading = true;
}

/* Needs a backlog. The CPUs take turns, so that each loses alike when the line is too slow. */
static bool take_sealed_block(struct stream *stream, const struct block_sink *sink, GError **error)
{
    do
        stream->turn = (stream->turn + 1) % stream->cpus;
    while (sealed_blocks(stream, stream->turn) == 0);

    if (!take_block(stream, stream->turn, sink, error))
        return false;
    stream->next[stream->turn]++;
    stream->took_blocks = true;
    catch_up(stream);
    return true;
}

static bool take_for_a_turn(struct stream *stream, const struct block_sink *sink, GError **error)
{
    const int64_t end = g_get_monotonic_time() + TURN;

    while (backlog(stream) > 0 && g_get_monotonic_time() < end) {
        if (!take_sealed_block(stream, sink, error))
            return false;
    }
    return true;
}

static void announce_backlog(const struct stream *stream)
{
    const uint64_t rate = stream->link.bytes_per_second;
    const uint64_t blocks = backlog(stream);
    const uint64_t seconds = rate ? blocks * stream->control.geometry.block_size / rate : 0;

    if (seconds >= SECONDS_WORTH_A_NOTE)
        note("fetching the %" PRIu64 " blocks that the target holds takes up to "
             "%" PRIu64 " s (Ctrl-C keeps what has come)",
             blocks, seconds);
}

static bool take_all(struct stream *stream, const struct block_sink *sink, GError **error)
{
    const int interrupts = interrupt_count();

    announce_backlog(stream);
    /* A flight recorder that is still running must not keep this going for ever. */
    for (uint64_t left = backlog(stream); left > 0 && backlog(stream) > 0; left--) {
        if (interrupt_count() != interrupts)
            return fail_with(error, STATUS_SIGNAL + interrupt_signal(),
                             "interrupted with %" PRIu64
                             " blocks still in the target (bareperf pull fetches them)",
                             left);
        if (!take_sealed_block(stream, sink, error))
            return false;
    }
    for (uint32_t cpu = 0; cpu < stream->cpus; cpu++) {
        if (!take_block(stream, cpu, sink, error))
            return false;
    }
    return true;
}

static bool stream_take_blocks(struct link *link, enum link_blocks which,
                               const struct block_sink *sink, GError **error)
{
    struct stream *stream = (struct stream *)link;

    if (stream->control.state.phase == BP_PHASE_IDLE)
        return true;
    /* The heads are then no older than the phase, whichever pieces had to come twice. */
    if (which == LINK_ALL && !read_status(stream, error))
        return false;
    catch_up(stream);
    return (which == LINK_ALL ? take_all : take_for_a_turn)(stream, sink, error);
}

static void put_pieces(struct stream *stream, const uint8_t *message, size_t size, uint64_t pieces)
{
    for (int sent = 0; pieces != 0 && sent < PIECES_PER_POST; sent++, pieces &= pieces - 1) {
        const size_t offset = (size_t)__builtin_ctzll(pieces) * BP_WIRE_PIECE;
        const struct bp_wire_request request = {.kind = BP_WIRE_PUT,
                                                .offset = (uint16_t)offset,
                                                .serial = stream->message,
                                                .pieces = pieces & -pieces};

        exchange_tell(stream->exchange, request, message + offset,
                      MIN(size - offset, BP_WIRE_PIECE));
    }
}

static bool stream_send(struct link *link, const void *message, size_t size, GError **error)
{
    struct stream *stream = (struct stream *)link;
    const struct bp_wire_request post = {.kind = BP_WIRE_POST,
                                         .offset = (uint16_t)size,
                                         .serial = ++stream->message,
                                         .pieces = wire_pieces_of(size)};
    int64_t progress_at = g_get_monotonic_time();
    uint64_t most_arrived = 0;

    /* From here on the console is the program's output; before, it would spoil a report's. */
    if (((const struct bp_request *)message)->type == BP_REQUEST_SPAWN)
        exchange_set_console(stream->exchange, stdout);
    stream->reply_wait_ms = REPLY_MS;
    for (uint64_t arrived = 0; arrived != post.pieces;) {
        if (g_get_monotonic_time() - progress_at > POST_PATIENCE)
            return lose_target(error, "the agent on %s takes no message (does its thread run?)",
                               link->name);
        put_pieces(stream, message, size, post.pieces & ~arrived);
        if (!fetch(stream, post, error))
            return false;
        if (stream->object.size != sizeof arrived)
            return report_nonsense(stream, error);
        memcpy(&arrived, stream->object.bytes, sizeof arrived);
        if (arrived & ~most_arrived)
            progress_at = g_get_monotonic_time();
        most_arrived |= arrived;
    }
    return true;
}

static bool stream_receive(struct link *link, GByteArray *reply, GError **error)
{
    struct stream *stream = (struct stream *)link;

    if (!fetch(stream, (struct bp_wire_request){.kind = BP_WIRE_REPLY, .serial = stream->message},
               error))
        return false;
    g_byte_array_append(reply, stream->object.bytes, stream->object.size);
    stream->reply_wait_ms = stream->object.size ? IDLE_MS : MIN(2 * stream->reply_wait_ms, IDLE_MS);
    return true;
}

static uint32_t stream_heartbeat(struct link *link, uint32_t cpu)
{
    return ((struct stream *)link)->status.rings[cpu].heartbeat;
}

static bool stream_wait(struct link *link, GError **error)
{
    struct stream *stream = (struct stream *)link;
    const bool was_busy = stream->took_blocks;

    stream->took_blocks = false;
    return was_busy || exchange_idle(stream->exchange, stream->reply_wait_ms, error);
}

static void stream_close(struct link *link)
{
    struct stream *stream = (struct stream *)link;

    exchange_close(stream->exchange);
    g_clear_error(&stream->gone);
    g_free(stream);
}

#define STREAM_LINK(kind, its_prefix, its_form)                                                   \
    static struct link *open_##kind(const char *address, enum link_access access, GError **error) \
    {                                                                                             \
        return stream_link_over(kind##_open(address, error), access, error);                      \
    }                                                                                             \
    const struct link_type kind##_link = {                                                        \
        .prefix = (its_prefix),                                                                   \
        .form = (its_form),                                                                       \
        .open = open_##kind,                                                                      \
        .read_control = stream_read_control,                                                      \
        .take_blocks = stream_take_blocks,                                                        \
        .close = stream_close,                                                                    \
        .send = stream_send,                                                                      \
        .receive = stream_receive,                                                                \
        .heartbeat = stream_heartbeat,                                                            \
        .wait = stream_wait,                                                                      \
    }

STREAM_LINK(serial, "serial:", "DEVICE[,BAUD]");
STREAM_LINK(unix, "unix:", "PATH");
STREAM_LINK(tcp, "tcp:", "HOST:PORT");
STREAM_LINK(usb, "usb:", "[VID:PID]");

struct link *stream_link_over(struct transport *transport, enum link_access access, GError **error)
{
    struct exchange *exchange = transport ? exchange_open(transport, error) : nullptr;

    if (!exchange)
        return nullptr;

    struct stream *stream = g_new0(struct stream, 1);

    /* Once they are open, the four types are alike. */
    stream->link.type = &serial_link;
    stream->link.name = g_strdup(transport->name);
    stream->link.bytes_per_second = transport->bytes_per_second;
    stream->access = access;
    stream->exchange = exchange;
    /* The target still holds an earlier host's last serial, and would take it for a repeat. */
    stream->message = g_random_int();
    stream->reply_wait_ms = IDLE_MS;
    return &stream->link;
}
