/* The events that a CPU's maker names, as libpfm4 knows them. */
#ifndef HOST_EVENTS_VENDOR_H
#define HOST_EVENTS_VENDOR_H

#include <glib.h>

#include "kernel/counter/control.h"

struct vendor_event {
    char *name; /* NAME or NAME:UNIT_MASK */
    const char *description;
    uint64_t config; /* of a raw event */
};

/* libpfm4's name for this CPU's table of events, or NULL if it has none. */
const char *vendor_table(const struct bp_pmu_report *cpu);

/*
 * Encodes NAME[:UNIT_MASK...] of `table`, or TABLE::NAME. Otherwise returns false, and sets
 * `problem` to what is wrong after the name, or to NULL if the name itself is unknown.
 */
bool vendor_encode(const char *table, const char *name, uint64_t *config, const char **problem);

/* Every struct vendor_event of `table`, which may be NULL. */
GArray *vendor_events(const char *table);

#endif
