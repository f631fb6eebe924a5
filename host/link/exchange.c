/* Requests, retries and patience on a stream link. */
#include "host/link/exchange.h"

#include <string.h>

#include "host/base/error.h"
#include "kernel/agent/frame.h"

/* Microseconds. */
enum {
    PATIENCE = 4 * G_USEC_PER_SEC,
    GREETING_PATIENCE = 3 * G_USEC_PER_SEC,
    PATIENCE_PER_BAUD = G_USEC_PER_SEC / 10,
    PATIENCE_FOR_USUAL_BAUD = G_USEC_PER_SEC,
    SHORTEST_RETRY = G_USEC_PER_SEC / 50,
    LONGEST_BACKOFF = G_USEC_PER_SEC / 2,
};

enum {
    ROUND_TRIPS_PER_RETRY = 3,
    ROUND_TRIP_SMOOTHING = 8,
    /* Text from before the first answer waits, as it may be garbage. This much of it is kept. */
    EARLY_TEXT_MAX = 65536,
};

/* One object on its way. Each try has its own tag, and a late answer to any of them counts. */
struct fetch {
    struct wire_object *object;
    uint16_t first_tag;
    uint64_t missing;
    bool sized;
    bool try_over; /* the last answer to the latest try has come */
    int64_t sent_at;
    int64_t heard_at; /* of the last new piece */
};

struct exchange {
    struct transport *transport;
    GError *failure;
    GByteArray *outgoing;
    struct bp_frame_reader reader;
    uint16_t tag;
    /* Runs only while the line is listened to, so a bareperf that was stopped blames no target. */
    int64_t clock;
    int64_t round_trip;
    bool greeted;
    bool echoed;
    uint64_t damaged_frames;
    FILE *console;
    GByteArray *text; /* not passed on yet */
    size_t sure_text; /* how much of that is followed by a frame's start, and so is none itself */
};

uint64_t wire_pieces_of(size_t size)
{
    const size_t count = (size + BP_WIRE_PIECE - 1) / BP_WIRE_PIECE;

    return count < BP_WIRE_PIECES ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/* A frame that has lost its first byte looks like text until its last. */
static size_t certain_text(const struct exchange *exchange)
{
    const size_t size = exchange->text->len;

    return MAX(exchange->sure_text, size - MIN(size, BP_FRAME_MAX));
}

static void pass_text(struct exchange *exchange, size_t size)
{
    if (size == 0)
        return;
    if (exchange->greeted) {
        fwrite(exchange->text->data, 1, size, exchange->console);
        fflush(exchange->console);
    }
    g_byte_array_remove_range(exchange->text, 0, size);
    exchange->sure_text = 0;
}

static void take_piece(struct fetch *fetch, const struct bp_wire_answer *answer,
                       const uint8_t *bytes, size_t size, int64_t now)
{
    struct wire_object *object = fetch->object;
    const size_t piece = answer->piece & ~BP_WIRE_LAST;
    const size_t start = piece * BP_WIRE_PIECE;

    if (piece >= BP_WIRE_PIECES || answer->size > sizeof object->bytes)
        return;
    /* One that has shrunk is another object, or none. */
    if (!fetch->sized || answer->size < object->size) {
        object->size = answer->size;
        fetch->missing = wire_pieces_of(answer->size);
        fetch->sized = true;
    }
    if (!(fetch->missing >> piece & 1) || size < MIN(object->size - start, BP_WIRE_PIECE))
        return;
    memcpy(object->bytes + start, bytes, MIN(size, BP_WIRE_PIECE));
    fetch->missing &= ~(UINT64_C(1) << piece);
    fetch->heard_at = now;
}

static void take_answer(struct exchange *exchange, struct fetch *fetch)
{
    const struct bp_frame_reader *reader = &exchange->reader;
    struct bp_wire_answer answer;

    memcpy(&answer, reader->body, sizeof answer);
    if (reader->size < sizeof answer || fetch->missing == 0 ||
        (uint16_t)(answer.tag - fetch->first_tag) > (uint16_t)(exchange->tag - fetch->first_tag))
        return;
    if (answer.tag == exchange->tag && fetch->heard_at <= fetch->sent_at)
        exchange->round_trip += (MAX(exchange->clock - fetch->sent_at, 0) - exchange->round_trip) /
                                ROUND_TRIP_SMOOTHING;
    take_piece(fetch, &answer, reader->body + sizeof answer, reader->size - sizeof answer,
               exchange->clock);
    fetch->try_over |= answer.tag == exchange->tag && (answer.piece & BP_WIRE_LAST);
}

static void take_frame(struct exchange *exchange, struct fetch *fetch)
{
    const uint8_t version = exchange->reader.body[0];

    if (!(version & BP_WIRE_FROM_TARGET))
        exchange->echoed = true;
    else if (version != (BP_WIRE_VERSION | BP_WIRE_FROM_TARGET))
        (void)refuse(&exchange->failure,
                     "the target on %s speaks version %d of the link protocol, and this bareperf "
                     "version %d (build both from one release)",
                     exchange->transport->name, version & ~BP_WIRE_FROM_TARGET, BP_WIRE_VERSION);
    else if (fetch)
        take_answer(exchange, fetch);
}

static void take_byte(struct exchange *exchange, uint8_t byte, struct fetch *fetch)
{
    if (byte == BP_LINE_BEGIN)
        exchange->sure_text = exchange->text->len;

    const enum bp_line_event event = bp_line_take(&exchange->reader, &byte);

    if (event == BP_LINE_TEXT)
        g_byte_array_append(exchange->text, &byte, 1);
    if (event == BP_LINE_FRAME)
        take_frame(exchange, fetch);
    if (event == BP_LINE_NOISE) {
        exchange->damaged_frames++;
        exchange->sure_text = certain_text(exchange);
        g_byte_array_set_size(exchange->text, exchange->sure_text);
    }
}

/* Takes in what comes first, or else lets the clock reach `until`. `fetch` may be nullptr. */
static void listen(struct exchange *exchange, int64_t until, struct fetch *fetch)
{
    struct transport *transport = exchange->transport;
    const int64_t start = g_get_monotonic_time();
    const int64_t longest = until - exchange->clock;
    const int timeout_ms = (int)((longest - 1) / G_TIME_SPAN_MILLISECOND + 1);
    uint8_t bytes[TRANSPORT_READ_SIZE];
    const gssize size = transport->type->read(transport, bytes, timeout_ms, &exchange->failure);

    exchange->clock += size > 0 ? CLAMP(g_get_monotonic_time() - start, 1, longest) : longest;
    for (gssize i = 0; i < size && !exchange->failure; i++)
        take_byte(exchange, bytes[i], fetch);
    if (exchange->greeted)
        pass_text(exchange, certain_text(exchange));
    else if (exchange->text->len > EARLY_TEXT_MAX)
        pass_text(exchange, EARLY_TEXT_MAX / 2);
}

void exchange_tell(struct exchange *exchange, struct bp_wire_request request, const void *bytes,
                   size_t size)
{
    uint8_t body[BP_FRAME_BODY_MAX];
    uint8_t line[BP_FRAME_MAX];

    request.version = BP_WIRE_VERSION;
    memcpy(body, &request, sizeof request);
    if (size > 0)
        memcpy(body + sizeof request, bytes, size);

    const uint8_t *const end = bp_line_put_frame(line, body, sizeof request + size);

    g_byte_array_append(exchange->outgoing, line, end - line);
}

/* Returns when the last byte will have left, by the exchange's clock. */
static int64_t send_outgoing(struct exchange *exchange)
{
    struct transport *transport = exchange->transport;
    const int64_t rate = transport->bytes_per_second;
    const int64_t size = exchange->outgoing->len;
    const int64_t start = g_get_monotonic_time();

    if (size > 0 && !exchange->failure)
        transport->type->write(transport, exchange->outgoing->data, size, &exchange->failure);
    g_byte_array_set_size(exchange->outgoing, 0);

    /* A line that takes nothing must use up patience too. */
    exchange->clock += MIN(g_get_monotonic_time() - start, LONGEST_BACKOFF);
    return exchange->clock + (rate ? size * G_USEC_PER_SEC / rate : 0);
}

/* Asks for what is missing, and listens until the answers end or pause for too long. */
static void try_once(struct exchange *exchange, struct bp_wire_request request, struct fetch *fetch,
                     int64_t longest_pause)
{
    request.tag = ++exchange->tag;
    if (request.kind != BP_WIRE_POST)
        request.pieces = fetch->missing;
    exchange_tell(exchange, request, nullptr, 0);
    fetch->sent_at = send_outgoing(exchange);
    fetch->try_over = false;
    while (fetch->missing && !fetch->try_over && !exchange->failure) {
        const int64_t until = MAX(fetch->sent_at, fetch->heard_at) + longest_pause;

        if (exchange->clock >= until)
            return;
        listen(exchange, until, fetch);
    }
}

/* False if the line failed, or no new piece came for as long as `patience`. */
static bool fetch_within(struct exchange *exchange, struct bp_wire_request request,
                         struct wire_object *object, int64_t patience)
{
    struct fetch fetch = {.object = object, .first_tag = exchange->tag + 1, .missing = UINT64_MAX};
    int64_t backoff = 0;
    int64_t progress_at = -1;

    while (fetch.missing && !exchange->failure) {
        const int64_t pause = SHORTEST_RETRY + ROUND_TRIPS_PER_RETRY * exchange->round_trip;
        const uint64_t was_missing = fetch.missing;
        const uint64_t were_damaged = exchange->damaged_frames;

        try_once(exchange, request, &fetch, MIN(pause + backoff, patience / 2));
        progress_at = MAX(progress_at < 0 ? fetch.sent_at : progress_at, fetch.heard_at);
        if (fetch.missing && exchange->clock - progress_at >= patience)
            return false;
        /* Waiting longer helps with a slow target. A noisy line needs more tries instead. */
        if (fetch.missing == was_missing && exchange->damaged_frames == were_damaged)
            backoff = MIN(2 * backoff + pause, LONGEST_BACKOFF);
        else
            backoff = 0;
    }
    return !exchange->failure;
}

static bool check_failure(const struct exchange *exchange, GError **error)
{
    if (exchange->failure)
        g_propagate_error(error, g_error_copy(exchange->failure));
    return !exchange->failure;
}

bool exchange_fetch(struct exchange *exchange, struct bp_wire_request request,
                    struct wire_object *object, GError **error)
{
    if (!fetch_within(exchange, request, object, PATIENCE) && !exchange->failure)
        (void)lose_target(&exchange->failure,
                          "the target on %s has not answered for %d s (it hangs or reboots, or the "
                          "cable is out)",
                          exchange->transport->name, PATIENCE / G_USEC_PER_SEC);
    return check_failure(exchange, error);
}

bool exchange_idle(struct exchange *exchange, int milliseconds, GError **error)
{
    send_outgoing(exchange);

    const int64_t until = exchange->clock + milliseconds * G_TIME_SPAN_MILLISECOND;

    while (!exchange->failure && exchange->clock < until)
        listen(exchange, until, nullptr);
    return check_failure(exchange, error);
}

static bool is_answered(struct exchange *exchange, int64_t patience)
{
    struct wire_object status;

    return fetch_within(exchange, (struct bp_wire_request){.kind = BP_WIRE_STATUS}, &status,
                        patience);
}

/* Returns the baud rate at which the target does answer, or 0. */
static uint32_t find_baud(struct exchange *exchange)
{
    struct transport *transport = exchange->transport;
    uint32_t baud = 0;

    while (transport->type->try_next_baud && !exchange->failure &&
           (baud = transport->type->try_next_baud(transport)) != 0) {
        if (is_answered(exchange, baud == USUAL_BAUD ? PATIENCE_FOR_USUAL_BAUD : PATIENCE_PER_BAUD))
            return baud;
    }
    return 0;
}

static bool is_mostly_text(const GByteArray *bytes)
{
    size_t odd = 0;

    for (guint i = 0; i < bytes->len; i++)
        odd += !g_ascii_isprint(bytes->data[i]) && !g_ascii_isspace(bytes->data[i]);
    return odd <= bytes->len / 4;
}

static bool explain_silence(struct exchange *exchange, GError **error)
{
    const struct transport *transport = exchange->transport;
    const char *const name = transport->name;
    const uint32_t chosen = transport->bytes_per_second * BITS_PER_UART_BYTE;
    const bool heard = exchange->text->len > 0;
    const bool readable = is_mostly_text(exchange->text);

    if (exchange->echoed && !exchange->failure)
        return refuse(error, "%s echoes what it is sent (a shell or a loopback plug, not a link)",
                      name);

    const uint32_t baud = heard && readable ? 0 : find_baud(exchange);

    if (!check_failure(exchange, error))
        return false;
    if (baud)
        return refuse(error, "wrong baud rate: the target answers at %u, not %u (use serial:%s,%u)",
                      baud, chosen, name, baud);
    if (!heard)
        return refuse(error, "no answer on %s: the line is silent (%s)", name,
                      transport->type->if_silent);
    if (!readable)
        return refuse(error, "no answer on %s, only garbage (is the baud rate the target's?)",
                      name);
    return refuse(error,
                  "no answer on %s, only console text (the target has no link on that port: boot "
                  "the reference kernel with link=com1)",
                  name);
}

struct exchange *exchange_open(struct transport *transport, GError **error)
{
    struct exchange *exchange = g_new0(struct exchange, 1);

    exchange->transport = transport;
    exchange->outgoing = g_byte_array_new();
    exchange->text = g_byte_array_new();
    exchange->console = stderr;
    /* Answers to an earlier host may still be on their way. */
    exchange->tag = (uint16_t)g_random_int();
    exchange->greeted = is_answered(exchange, GREETING_PATIENCE);
    if (exchange->greeted)
        return exchange;
    explain_silence(exchange, error);
    exchange_close(exchange);
    return nullptr;
}

void exchange_set_console(struct exchange *exchange, FILE *console)
{
    exchange->console = console;
}

void exchange_close(struct exchange *exchange)
{
    send_outgoing(exchange);
    pass_text(exchange, exchange->text->len);
    transport_close(exchange->transport);
    g_clear_error(&exchange->failure);
    g_byte_array_unref(exchange->outgoing);
    g_byte_array_unref(exchange->text);
    g_free(exchange);
}
