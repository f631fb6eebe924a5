/* A run's sink for those who want its records in time order, and not its blocks. */
#ifndef HOST_SESSION_DECODING_H
#define HOST_SESSION_DECODING_H

#include "host/session/source.h"
#include "host/stream/stream.h"

/* The functions are called as those of a struct run_sink. */
struct decoding {
    void *context;
    /* Sets `sink` to what takes this run's records. */
    bool (*begin)(void *context, const struct run *run, struct sink *sink, GError **error);
    bool (*pulse)(void *context); /* may be nullptr */
    /* Every record has been passed on, and the stream has its totals. May be nullptr. */
    bool (*end)(void *context, struct stream *stream, GError **error);

    /* Private. */
    struct stream *stream;
    struct merge *merge;
};

struct run_sink decoding_sink(struct decoding *decoding);

#endif
