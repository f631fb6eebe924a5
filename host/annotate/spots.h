/* Adds samples up by the address that they hit. */
#ifndef HOST_ANNOTATE_SPOTS_H
#define HOST_ANNOTATE_SPOTS_H

#include "host/analysis/profile.h"

/* Sums over IBS samples. */
enum figure {
    FIGURE_LOADS,
    FIGURE_STORES,
    FIGURE_CACHE_MISSES,
    FIGURE_TIMED_MISSES, /* loads whose miss has a valid latency */
    FIGURE_MISS_CYCLES,
    FIGURE_TLB_MISSES,
    FIGURE_BRANCHES,
    FIGURE_TAKEN,
    FIGURE_MISPREDICTED,
    FIGURE_FETCHES,
    FIGURE_FETCH_MISSES,
    FIGURE_FETCH_TLB_MISSES,
    FIGURE_FETCH_CYCLES,
    FIGURES
};

/* One event at one address. */
struct spot {
    struct symbol *function;
    uint64_t address;
    uint32_t event;
    struct tally tally;
    uint64_t figures[FIGURES];
};

/*
 * Keeps those of the functions that `name` means: as they are shown, mangled, or without their
 * parameters and suffixes. With no name, those of all.
 */
struct spots *spots_new(const struct run *run, const char *name);
void spots_free(struct spots *spots);

/* The sink may be coarse. */
void spots_add(struct spots *spots, const struct sample *sample);

/* Over all addresses, named or not. */
struct tally spots_total(const struct spots *spots, uint32_t event);

/* The sampled struct symbol of that name, or else the most sampled one. Fails if there is none. */
GPtrArray *spots_find_functions(const struct spots *spots, GError **error);

/* A function's struct spot, by rising address. */
GArray *spots_in(const struct spots *spots, const struct symbol *function);

#endif
