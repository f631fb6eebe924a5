/* The loop of a live run. */
#include "host/session/follow.h"

#include "host/base/error.h"
#include "host/machine/interrupt.h"

enum {
    STOP_PATIENCE = 3 * G_USEC_PER_SEC
};

struct follower {
    struct target *target;
    struct run *run;
    const struct run_sink *sink;
    struct feed *feed;
    uint32_t run_number;
    bool sink_failed;
    bool stopping;
    int64_t stop_sent_at; /* by the watchdog's clock; -1 until then */
};

static bool pass_block(void *context, const struct bp_block *block, GError **error)
{
    struct follower *follower = context;

    follower->sink_failed = !follower->sink->block(follower->sink->context, block, error);
    return !follower->sink_failed;
}

static bool take_blocks(struct follower *follower, enum link_blocks which, GError **error)
{
    struct link *link = follower->target->link;

    return link->type->take_blocks(link, which, &(struct block_sink){pass_block, follower}, error);
}

static bool wants_input(const struct follower *follower)
{
    const struct target *target = follower->target;

    return target->control.state.input_wanted && !target->asking && !follower->stopping;
}

static bool serve_input(struct follower *follower, GError **error)
{
    struct feed *feed = follower->feed;

    if (!wants_input(follower))
        return true;
    if (!feed_gather(feed, follower->run, follower->target->held, error))
        return false;
    if (!feed->ready)
        return true;

    const struct bp_bytes bytes = {feed->bytes, feed->size};

    feed_clear(feed);
    return target_send(follower->target, BP_REQUEST_INPUT, bytes, (struct bp_bytes){}, error);
}

/* A run that is broken off will not repeat anyway, so this does not wait for a hold. */
static bool press_for_end(struct follower *follower, GError **error)
{
    struct target *target = follower->target;

    if (!follower->run->unrepeatable)
        follower->run->unrepeatable = g_strdup("it was interrupted");
    if (follower->stop_sent_at >= 0)
        return target->watchdog.waited - follower->stop_sent_at < STOP_PATIENCE ||
               lose_target(error, "the target did not stop when it was asked to");
    if (target->asking)
        return true;
    follower->stop_sent_at = target->watchdog.waited;
    return target_send(target, BP_REQUEST_STOP, (struct bp_bytes){}, (struct bp_bytes){}, error);
}

static bool has_ended(const struct follower *follower)
{
    const struct target *target = follower->target;

    if (follower->stopping && !target->control.state.agent)
        return true;
    return target_is_steady(target) && target->control.state.phase == BP_PHASE_FINISHED;
}

static bool step(struct follower *follower, GError **error)
{
    struct target *target = follower->target;
    const bool streams = !(target->control.settings.flags & BP_OVERWRITE);

    if (target_is_steady(target) &&
        ((streams && !take_blocks(follower, LINK_SEALED, error)) || !serve_input(follower, error)))
        return false;
    if (follower->stopping && !press_for_end(follower, error))
        return false;

    /* The guest must not see how long its input takes. */
    if (target->held && wants_input(follower))
        return target_check_timeout(target, error);
    if (!target_wait(target, error))
        return false;
    return target->control.state.run == follower->run_number ||
           lose_target(error, "the target has given its buffers to another measurement");
}

static bool watch(struct follower *follower, GError **error)
{
    const struct run_sink *sink = follower->sink;

    for (;;) {
        if ((sink->pulse && !sink->pulse(sink->context)) || interrupt_signal())
            follower->stopping = true;
        if (has_ended(follower))
            return true;
        if (!step(follower, error))
            return false;
    }
}

enum run_end follow_run(struct target *target, struct run *run, struct images *images,
                        const struct run_sink *sink, struct feed *feed, GError **error)
{
    struct follower follower = {
        .target = target,
        .run = run,
        .sink = sink,
        .feed = feed,
        .run_number = target->control.state.run,
        .stop_sent_at = -1,
    };
    GError *failure = nullptr;

    if (!sink->begin(sink->context, run, images, error))
        return RUN_FAILED;
    if (!watch(&follower, &failure))
        run->outcome = g_strdup(failure->message);
    if (target->machine)
        machine_stop(target->machine);

    /* The open blocks hold the last records and the last loss counts, after a crash too. */
    if (!follower.sink_failed && target->control.state.run == follower.run_number)
        take_blocks(&follower, LINK_ALL, failure ? nullptr : &failure);
    if (failure && !run->outcome && !follower.sink_failed)
        run->outcome = g_strdup(failure->message);

    const bool ended = sink->end(sink->context, failure ? nullptr : &failure);

    if (!failure)
        return follower.stopping ? RUN_STOPPED : RUN_FINISHED;
    g_propagate_error(error, failure);
    return follower.sink_failed || (!ended && !run->outcome) ? RUN_FAILED : RUN_LOST;
}
