/*
 * A run's tree of calls. A chain has only the function that runs in each frame now, and lacks those
 * that left the frame by a jump. The tree has all that ever ran in it, with their jumps.
 */
#ifndef HOST_CHECK_CALLS_H
#define HOST_CHECK_CALLS_H

#include "host/check/tally.h"

/* What one instruction calls or traps into, whenever it is reached by the same calls. */
struct call {
    struct stay *caller; /* nullptr for the outermost */
    const struct place *site;
    bool interrupt; /* so it is no part of its caller's cost */

    struct tally_function *callee; /* of a direct call; else nullptr */
    GSList *stays;
};

/* One function's part in a call. */
struct stay {
    struct call *call;
    struct tally_function *function;

    GSList *exits; /* the struct tally_function that it has a jump to */
    bool exits_anywhere;
    uint64_t starts;   /* runs of its first instruction */
    uint64_t arrivals; /* those of them that a jump is known to have led to */

    /* Other functions of the call: those that it is always reached through, and those it may be. */
    GSList *holders;
    GSList *doubters;

    uint64_t own[]; /* for each event */
};

struct calls *calls_new(uint32_t event_count);
void calls_free(struct calls *calls);

/* Each finds it, or adds it. A call that is new has no stays. */
struct call *calls_enter(struct calls *calls, struct stay *caller, const struct place *site,
                         bool interrupt);
struct stay *calls_stay(struct calls *calls, struct call *call, struct tally_function *function);

/* The stay calls at `site`. If it is inside a call from there, marks the functions between. */
void calls_mark_cycle(const struct stay *stay, const struct image *image, uint64_t site);

/* Adds each stay's counts to its function, and to the totals of all that it ran for. */
void calls_credit(struct calls *calls);

#endif
