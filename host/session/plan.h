/* Turns the options into a measurement for one target, and that into a run's description. */
#ifndef HOST_SESSION_PLAN_H
#define HOST_SESSION_PLAN_H

#include "host/events/parse.h"
#include "host/session/options.h"
#include "host/session/pace.h"
#include "host/stream/run.h"

struct plan {
    struct link_demand demand; /* the caller sets it, if the link may be slow */
    struct bp_settings settings;
    struct event_list chosen;
    struct bp_event sent[BP_EVENT_CODES]; /* the same, as the target is to get them */
};

/* `plan` starts as zeros, but for that. Clear it afterwards, even if this fails. */
bool plan_make(struct plan *plan, const struct measure_options *options,
               const struct bp_target *target, GError **error);
void plan_clear(struct plan *plan);

/* Narrows the measurement to a process that has been spawned. */
void plan_follow_program(struct plan *plan, const struct measure_options *options, uint32_t pid);

/* Gives the run's events the user's names. `unsupported` has a bit for each that was left out. */
void plan_name_events(const struct plan *plan, uint64_t unsupported, struct run *run);

#endif
