/* The one event table: what each event is called on a CPU, and which counters can count it. */
#ifndef BP_X86_EVENTS_H
#define BP_X86_EVENTS_H

#include "hal/x86/caps.h"
#include "kernel/counter/event.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A set of counters has bit n for general counter n, and this bit for a fixed one. */
#define BP_X86_FIXED_SLOT(n) (BP_X86_MAX_COUNTERS + (n))

/*
 * Gives the select register for a hardware, cache or raw event, less its mode, interrupt and
 * enable bits. Returns the counters that can count it: none for another type, and for an event
 * that this CPU lacks.
 */
uint32_t bp_x86_event_select(const struct bp_x86_caps *caps, const struct bp_event *event,
                             uint64_t *select);

/* The counters that can count `select`. */
uint32_t bp_x86_event_slots(const struct bp_x86_caps *caps, uint64_t select);

/* Whether `select` takes the next counter too, for increments too large for one. */
bool bp_x86_event_is_paired(const struct bp_x86_caps *caps, uint64_t select);

#ifdef __cplusplus
}
#endif

#endif
