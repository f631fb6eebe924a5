/* Keeps a merge and a stream for each run. */
#include "host/session/decoding.h"

#include "host/stream/merge.h"

static bool begin(void *context, struct run *run, struct images *images, GError **error)
{
    struct decoding *decoding = context;
    struct sink sink = {};

    if (!decoding->begin(decoding->context, run, &sink, error))
        return false;
    decoding->stream = stream_new(run, images, &sink);
    decoding->merge = merge_new(decoding->stream);
    return true;
}

static bool take_block(void *context, const struct bp_block *block, GError **)
{
    const struct decoding *decoding = context;

    merge_add_block(decoding->merge, block, sizeof *block + block->length);
    return true;
}

static bool pulse(void *context)
{
    const struct decoding *decoding = context;

    return !decoding->pulse || decoding->pulse(decoding->context);
}

static bool end(void *context, GError **error)
{
    struct decoding *decoding = context;

    merge_flush(decoding->merge);

    const bool ended = !decoding->end || decoding->end(decoding->context, decoding->stream, error);

    g_clear_pointer(&decoding->merge, merge_free);
    g_clear_pointer(&decoding->stream, stream_free);
    return ended;
}

struct run_sink decoding_sink(struct decoding *decoding)
{
    return (struct run_sink){decoding, begin, take_block, pulse, end};
}
