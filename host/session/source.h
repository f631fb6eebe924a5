/* A source of a run gives its description, then its blocks, then its end. */
#ifndef HOST_SESSION_SOURCE_H
#define HOST_SESSION_SOURCE_H

#include "host/session/options.h"
#include "host/stream/run.h"

struct run_sink {
    void *context;
    /* Measuring has begun. It may add to the description. Both last until `end` returns. */
    bool (*begin)(void *context, struct run *run, struct images *images, GError **error);
    /* The records follow the header. Each CPU's blocks come in sequence. */
    bool (*block)(void *context, const struct bp_block *block, GError **error);
    /* Ten times a second or more. Returning false asks for an orderly end. May be nullptr. */
    bool (*pulse)(void *context);
    /* Always follows a `begin` that succeeded. By now the run has its outcome. */
    bool (*end)(void *context, GError **error);
};

/*
 * Measures what the options and `command`, which may be nullptr, ask for. Returns the exit status:
 * the program's, if it failed. When a target is lost the sink gets all that there is, and then
 * `error` is set.
 */
int source_run(const struct measure_options *options, char **command, const struct run_sink *sink,
               GError **error);

#endif
