/* Defaults for a link that is too slow for the usual ones. */
#ifndef HOST_SESSION_PACE_H
#define HOST_SESSION_PACE_H

#include "host/events/parse.h"
#include "host/session/options.h"

struct pace {
    uint64_t frequency; /* of an event that is given no rate or period */
    double flush;       /* seconds */
};

struct link_demand {
    uint32_t bytes_per_second; /* that the link carries; 0 for plenty */
    bool follows_tasks;        /* which are taken to keep one CPU busy, and not all */
};

/* Whether -c or -F names a number, and so leaves nothing to choose. */
bool pace_is_given(const struct measure_options *options);

/* `usual`, slowed until the stream fits. A note says so if that changes an event's rate. */
struct pace pace_for_link(struct pace usual, struct link_demand demand,
                          const struct event_list *list, const struct measure_options *options,
                          const struct bp_target *target);

#endif
