/* Two profiles, matched by the names of their functions. */
#ifndef HOST_DIFF_COMPARISON_H
#define HOST_DIFF_COMPARISON_H

#include "host/html/page.h"

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDES
};

struct comparison {
    const char *names[SIDES]; /* of the files; printable */
    const char *event;
    const char *title; /* the event, and whether it is modelled */
    bool modelled;     /* on either side */
    bool clock;        /* weights are nanoseconds */
    bool exact;        /* every event was counted, so nothing is noise */
    bool normalize;    /* the new weights are scaled to the old total */
    struct tally totals[SIDES];
    GArray *functions; /* struct page_function */
    GHashTable *ids;   /* a function's mode and name, to its index plus one */
    GStringChunk *texts;
    struct intern
        *paths; /* indexes of functions, innermost first, to a struct tally for each side */
};

struct change {
    uint32_t depth;
    const uint32_t *functions; /* innermost first */
    struct tally sides[SIDES]; /* scaled */
    bool noise;
};

/* Set the first five fields next. */
struct comparison *comparison_new(void);
void comparison_free(struct comparison *comparison);

/* The profile must have stacks. Nothing of it is kept. */
void comparison_add(struct comparison *comparison, enum side side, const struct profile *profile,
                    uint32_t event);

/* Both totals, as a change with no functions. */
struct change comparison_total(const struct comparison *comparison);

/* A struct change for each call path, or each sampled function: the largest first, noise last. */
GArray *comparison_changes(const struct comparison *comparison, bool by_path);

unsigned comparison_noise_deviations(const struct comparison *comparison);

static inline double change_size(const struct change *change)
{
    return (double)change->sides[SIDE_NEW].weight - (double)change->sides[SIDE_OLD].weight;
}

#endif
