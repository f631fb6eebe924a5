/* Exact counts, by process, call path and instruction. */
#ifndef HOST_VPMU_OUTSIDE_CENSUS_H
#define HOST_VPMU_OUTSIDE_CENSUS_H

#include "host/vpmu/outside/tracker.h"
#include "host/vpmu/outside/writer.h"

/* Who runs, and how it was called. */
struct census_context {
    struct guest_space *space;
    uint32_t path; /* 0 for none */
};

/* `events` says what each of a measurement's events counts, and in which modes. It is copied. */
struct census_event {
    enum vpmu_event event;
    unsigned modes;
    uint64_t scale;
};

struct census *census_new(const struct census_event *events, uint32_t count);
void census_free(struct census *census);

uint32_t census_number_path(struct census *census, struct tracker *tracker);

/* The number of the tracker's present chain. */
static inline uint32_t census_path(struct census *census, struct tracker *tracker)
{
    return tracker->top->path ? tracker->top->path : census_number_path(census, tracker);
}

/* Adds a whole run of a block to the static events. The block must last until census_settle(). */
void census_add_block(struct census *census, struct census_context context,
                      const struct vpmu_block *block, uint64_t address, bool away);

/* Adds one instruction's static events, or an amount of any other event. */
void census_add_static(struct census *census, struct census_context context,
                       const struct call_link *leaf, vpmu_counts counts);
void census_add(struct census *census, struct census_context context, const struct call_link *leaf,
                uint32_t event, uint64_t amount);

/* Lets go of all blocks. */
void census_settle(struct census *census);

/* Whether it has grown to where it should be written out. */
bool census_is_full(const struct census *census);

/* Whether paths became so many that recursion is no longer told apart by its depth. */
bool census_has_folded(const struct census *census);

/*
 * Starts again from zero. With a `writer`, it first writes each count as a sample. Returns how many
 * places had counts.
 */
uint32_t census_empty(struct census *census, struct sample_writer *writer, bool chains);

#endif
