/* The call tree under each row of a profile. Only branches that will be shown are ever built. */
#ifndef HOST_ANALYSIS_TREE_H
#define HOST_ANALYSIS_TREE_H

#include "host/analysis/profile.h"

struct tree_plan {
    uint32_t event;
    bool children; /* a row has every stack that passes through it, not just those that end there */
    bool caller_first; /* branches lead to what is called; or else to the callers */
    bool by_samples;   /* a stack weighs as many as it has, and not their periods */
    uint64_t least;    /* the weight below which a branch is left out */
};

/* A tree is an array of these in the order of printing, heavier siblings first. */
struct branch {
    uint32_t node;
    uint32_t depth; /* 0 at the top */
    uint64_t weight;
    uint64_t own; /* of the paths that end here */
};

static inline uint64_t tree_weight(const struct tree_plan *plan, struct tally tally)
{
    return plan->by_samples ? tally.samples : tally.weight;
}

static inline uint64_t tree_row_weight(const struct tree_plan *plan, const struct row *row)
{
    const struct row_tally *tally = &row->events[plan->event];

    return tree_weight(plan, plan->children ? tally->children : tally->self);
}

/* `rows` is from profile_rows(). The profile must take no more samples. */
struct forest *forest_new(struct profile *profile, const GArray *rows,
                          const struct tree_plan *plan);
void forest_free(struct forest *forest);

/* The struct branch under one of those rows. Free it. */
GArray *forest_tree(struct forest *forest, const struct row *row);

#endif
