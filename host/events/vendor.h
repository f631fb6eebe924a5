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

/*
 * Encodes NAME[:UNIT_MASK...] of this CPU, or TABLE::NAME of a table that libpfm4 has for its
 * maker. Otherwise returns false, and sets `problem` to what is wrong, or to nullptr if the name is
 * unknown.
 */
bool vendor_encode(const struct bp_pmu_report *cpu, const char *name, uint64_t *config,
                   const char **problem);

/* Every struct vendor_event of this CPU: none if libpfm4 does not know it. */
GArray *vendor_events(const struct bp_pmu_report *cpu);

#endif
