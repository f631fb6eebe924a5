/* The description of a run: what was measured, on what, and how. */
#ifndef HOST_STREAM_RUN_H
#define HOST_STREAM_RUN_H

#include <glib.h>
#include <json-c/json.h>

#include "kernel/counter/control.h"

enum {
    RUN_EVENTS_MAX = 4096,
    RUN_CPUS_MAX = 8192,
};

enum run_origin {
    RUN_CORE,    /* the target's counter core wrote the samples */
    RUN_OUTSIDE, /* the virtual PMU did, from outside the guest */
    RUN_PERF,    /* Linux did */
};

struct run_event {
    char *name;
    struct bp_event event;
    bool modelled;    /* its counts come from a model, and are not exact */
    bool unsupported; /* it was optional, and the CPU lacks it */
};

/* The run owns its strings, and any of them may be nullptr. None holds a temporary or output path.
 */
struct run {
    enum run_origin origin;
    char *target;       /* "reference kernel", or a link as --target names it */
    char *command_line; /* less -o FILE, which would make two recordings of one command differ */
    char *cpu_model;    /* of the virtual PMU; nullptr on real hardware */
    char *unrepeatable; /* why another run would give other bytes; nullptr if it would not */
    char *outcome;  /* known at the end: nullptr, or what went wrong, as "the kernel panicked" */
    bool was_exact; /* it is a perf.data file that was exported from an exact recording */
    bool agentless; /* its kernel chose the settings. A recording does not keep this */
    struct bp_target machine;
    struct bp_settings settings;
    uint32_t event_count;
    struct run_event *events;
    struct kept_code *code; /* from outside: what was no image's; nullptr if that is not kept */
};

/* An empty run of one CPU, whose clock counts nanoseconds. */
struct run *run_new(void);

/* Takes the machine, settings and events from a control block. Set each event's name next. */
struct run *run_from_control(const struct bp_control *control);

/* The pointer is good until the next call. */
struct run_event *run_add_event(struct run *run, const char *name, const struct bp_event *event);

void run_free(struct run *run);

/* The index of the event with this name, which may leave out its modifiers; or -1 and an error. */
int run_find_event(const struct run *run, const char *name, GError **error);

/* Whether it is from --exact, where a sample's weight is the count at its place. */
bool run_is_exact(const struct run *run);

uint64_t run_nanoseconds(const struct run *run, uint64_t ticks);

/* Every event was counted, so its weights are no estimates, however many a sample stands for. */
static inline bool run_event_is_exact(const struct run_event *event)
{
    return event->event.period == 1 && !event->event.frequency;
}

/* How many samples a record stands for. --exact gathers all those of a place, each of period 1. */
static inline uint64_t run_sample_count(const struct run *run, uint32_t event, uint64_t weight)
{
    const bool gathers = run->origin == RUN_OUTSIDE || run->was_exact;

    return gathers && run_event_is_exact(&run->events[event]) ? MAX(weight, 1) : 1;
}

/* A clock event's weight in nanoseconds, and any other's as it is. */
uint64_t run_weight(const struct run *run, uint32_t event, uint64_t weight);

json_object *run_to_json(const struct run *run);

/* Checks every field, and makes every string printable. */
struct run *run_from_json(json_object *json, GError **error);

#endif
