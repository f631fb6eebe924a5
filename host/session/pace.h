/* Defaults for a link that is too slow for the usual ones. */
#ifndef HOST_SESSION_PACE_H
#define HOST_SESSION_PACE_H

#include "host/events/parse.h"
#include "host/session/options.h"

struct pace {
    uint64_t frequency; /* of an event that is given no rate or period */
    double flush;       /* seconds */
};

/*
 * `usual`, slowed until the stream fits in `bytes_per_second` with every measured CPU busy. A note
 * says so if that changes an event's rate. With a speed of 0 nothing changes.
 */
struct pace pace_for_link(struct pace usual, uint32_t bytes_per_second,
                          const struct event_list *list, const struct measure_options *options,
                          const struct bp_target *target);

#endif
