/* Adds samples up by a choice of keys. Memory grows with distinct rows and stacks alone. */
#ifndef HOST_ANALYSIS_PROFILE_H
#define HOST_ANALYSIS_PROFILE_H

#include "host/analysis/keys.h"

struct profile_plan {
    struct key_list keys;
    bool stacks;  /* keep call paths, for children and for trees. The sink must ask for chains */
    bool inlines; /* an inlined function counts as a function */
};

struct tally {
    uint64_t samples;
    uint64_t weight; /* the sum of their periods */
};

static inline void tally_add(struct tally *sum, struct tally more)
{
    sum->samples += more.samples;
    sum->weight += more.weight;
}

static inline struct tally tally_of(const struct sample *sample)
{
    return (struct tally){sample->count, sample->record->sample.period};
}

struct row_tally {
    struct tally self;
    struct tally children; /* with everything that it calls: see profile_count_children() */
};

struct row {
    uint32_t id;
    uint32_t site; /* the same for rows that differ only by task; less than the count of nodes */
    struct key_values values;
    const struct row_tally *events; /* one for each of the run's */
};

/* One distinct call path of one event, in one task or CPU as far as the keys tell those apart. */
struct stack {
    uint32_t event;
    struct tally tally;
    const struct task_values *task;
    uint32_t task_id; /* the same for equal values; dense */
    uint32_t depth;
    const uint32_t *nodes; /* innermost first; see profile_node() */
};

enum {
    PROFILE_ALL_EVENTS = -1
};

struct profile *profile_new(const struct run *run, const struct profile_plan *plan);
void profile_free(struct profile *profile);

/* Whether its plan looks at source lines; and whether at anything finer than a function. */
bool profile_needs_lines(const struct profile *profile);
bool profile_needs_addresses(const struct profile *profile);

/* Returns the index of its stack, which never changes; without stacks, 0. */
uint32_t profile_add(struct profile *profile, const struct sample *sample);

/* Multiplies every tally by `factor`, from 0 to 1: for a live view, which forgets. */
void profile_decay(struct profile *profile, double factor);

struct tally profile_total(const struct profile *profile, uint32_t event);

/* Call it once, after the last sample. It adds rows, and gives up if the budget is overspent. */
void profile_count_children(struct profile *profile);

/*
 * The struct row that have samples of `event`, heaviest first: by children, or else by self. For
 * PROFILE_ALL_EVENTS, all rows, by the first event and then the next. Free the array; what the
 * rows point to is good until a sample is next added.
 */
GArray *profile_rows(const struct profile *profile, int event, bool children);

uint32_t profile_stack_count(const struct profile *profile);
struct stack profile_stack(const struct profile *profile, uint32_t index);

/* Says that this one will soon be asked for. */
void profile_prefetch_stack(const struct profile *profile, uint32_t index);

/* A frame of a stack: a function, or something finer if the keys are. Ids are dense, from 0. */
uint32_t profile_node_count(const struct profile *profile);
const struct code_values *profile_node(const struct profile *profile, uint32_t node);

/* The row that a frame of a stack counts towards; and, more cheaply, that row's site. */
uint32_t profile_row_of(struct profile *profile, const struct stack *stack, uint32_t position);
uint32_t profile_site_of(const struct profile *profile, uint32_t node);

#endif
