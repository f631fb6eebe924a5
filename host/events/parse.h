/* The one parser of events. docs/events.md has the grammar. */
#ifndef HOST_EVENTS_PARSE_H
#define HOST_EVENTS_PARSE_H

#include <glib.h>

#include "kernel/counter/control.h"

/* All zeros is an empty list. An event has a period or a frequency only if its text gave one. */
struct event_list {
    uint32_t count;
    struct bp_event events[BP_EVENT_CODES];
    char *names[BP_EVENT_CODES]; /* as they were written */
};

/* Appends the events of `text`. `cpu` chooses its maker's own names, and what :P comes to. */
bool events_parse(struct event_list *list, const char *text, const struct bp_pmu_report *cpu,
                  GError **error);

void events_clear(struct event_list *list);

#endif
