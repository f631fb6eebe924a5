/* Watches a run that has started, whoever started it, and brings its blocks to a sink. */
#ifndef HOST_SESSION_FOLLOW_H
#define HOST_SESSION_FOLLOW_H

#include "host/session/feed.h"
#include "host/session/source.h"

enum run_end {
    RUN_FINISHED, /* by itself */
    RUN_STOPPED,  /* by a signal, or at the sink's wish */
    RUN_FAILED,   /* the sink gave an error */
    RUN_LOST,     /* the target did */
};

/*
 * Follows the measurement in the target's control block, from the sink's `begin` to its `end`. A
 * spawned program reads from `feed`. A machine is stopped at the end. Sets `error` for RUN_FAILED
 * and RUN_LOST.
 */
enum run_end follow_run(struct target *target, struct run *run, struct images *images,
                        const struct run_sink *sink, struct feed *feed, GError **error);

#endif
