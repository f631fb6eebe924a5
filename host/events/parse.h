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
    /* Where a name= term gave the name, a text that asks for that event alone; else nullptr. */
    char *definitions[BP_EVENT_CODES];
};

/* Appends the events of `text`. `cpu` chooses its maker's own names, and what :P comes to. */
bool events_parse(struct event_list *list, const char *text, const struct bp_pmu_report *cpu,
                  GError **error);

/*
 * The names and definitions in `texts`, before there is a CPU: any name passes for its maker's.
 * What is malformed is left out, for events_parse() to refuse.
 */
struct event_list events_outline(const GPtrArray *texts);

/* The index of the first event of that name, or else list->count. */
uint32_t events_find(const struct event_list *list, const char *name);

void events_clear(struct event_list *list);

#endif
