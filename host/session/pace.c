/* Shares a slow line between samples, flushes and the protocol. */
#include "host/session/pace.h"

#include <inttypes.h>

#include "host/base/error.h"
#include "host/events/names.h"

/* The rest of the line is for frames, polling, retries and the console. */
constexpr double SAMPLES_SHARE = 0.6;
constexpr double FLUSHES_SHARE = 0.15;

/* Typical sizes, in bytes. */
enum {
    FLAT_SAMPLE = 8,
    CHAIN = 42,
    IBS_REGISTERS = 42,
    FLUSH = 80, /* a block's header and frame, and the context that it restates */
    FLUSHED_COUNT = 14,
};

bool pace_is_given(const struct measure_options *options)
{
    return options->period || (options->frequency && options->frequency != OPTION_RATE_MAX);
}

/* Of one sample of each event that takes the default rate. */
static uint64_t bytes_per_round(const struct event_list *list,
                                const struct measure_options *options)
{
    uint64_t bytes = 0;

    if (options->counting || pace_is_given(options))
        return 0;
    for (uint32_t i = 0; i < list->count; i++) {
        const struct bp_event *event = &list->events[i];
        const bool by_ibs = event_is_ibs(event) || (event->flags & BP_EVENT_PRECISE);

        if (!event->period && !event->frequency)
            bytes += FLAT_SAMPLE + (options->chains ? CHAIN : 0) + (by_ibs ? IBS_REGISTERS : 0);
    }
    return bytes;
}

struct pace pace_for_link(struct pace usual, struct link_demand demand,
                          const struct event_list *list, const struct measure_options *options,
                          const struct bp_target *target)
{
    const uint32_t bytes_per_second = demand.bytes_per_second;

    /* A flight recorder sends nothing until its end. */
    if (bytes_per_second == 0 || options->overwrite)
        return usual;

    const uint32_t measured_cpus = options->cpus ? options->cpus->len : target->cpus;
    const double cpus = demand.follows_tasks ? 1 : measured_cpus;
    const double flushes = (double)target->cpus * (FLUSH + list->count * FLUSHED_COUNT);
    const double round = cpus * (double)bytes_per_round(list, options);
    struct pace pace = {usual.frequency,
                        MAX(usual.flush, flushes / (FLUSHES_SHARE * bytes_per_second))};

    if (round * (double)usual.frequency > SAMPLES_SHARE * bytes_per_second) {
        pace.frequency = (uint64_t)MAX(SAMPLES_SHARE * bytes_per_second / round, 1);
        note("the link carries %u bytes a second, so -F is %" PRIu64
             " (with more, samples queue in the target)",
             bytes_per_second, pace.frequency);
    }
    return pace;
}
