/* The names of the events that mean the same on every CPU, and the name of any event. */
#ifndef HOST_EVENTS_NAMES_H
#define HOST_EVENTS_NAMES_H

#include <glib.h>

#include "kernel/counter/event.h"

constexpr int EVENT_BOTH_MODES = BP_EVENT_USER | BP_EVENT_KERNEL;
#define EVENT_MODIFIERS "ukpP"

struct event_symbol {
    const char *name;
    const char *alias; /* nullptr for none */
    enum bp_event_type type;
    uint64_t config;
};

/* Ends in a row with no name. */
extern const struct event_symbol event_symbols[];

/* By its name or its alias; nullptr if there is none. */
const struct event_symbol *event_symbol_named(const char *name);

/* A field of an event's config, as in cpu/umask=3/. */
struct event_term {
    const char *name;
    uint64_t low;  /* the field's mask */
    uint64_t high; /* where the bits go that do not fit in `low`; 0 for nowhere */
};

/* A unit whose events are written NAME/TERM,TERM=VALUE/. */
struct event_unit {
    const char *name;
    enum bp_event_type type;
    const struct event_term *terms; /* ends in a row with no name */
};

/* Ends in a row with no name. */
extern const struct event_unit event_units[];

/* A name that parses back to the event's type, config and modifiers. Free it with g_free(). */
char *event_name(const struct bp_event *event);

/* "cycles" for "cpu-cycles:upp", and "ibs_op" for "ibs_op//". Terms stay. Free it with g_free(). */
char *event_plain_name(const char *name);

/* Clocks count ticks of the target's clock, and are shown as time. */
bool event_is_clock(const struct bp_event *event);

bool event_is_ibs(const struct bp_event *event);

#endif
