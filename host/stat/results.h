/* What stat has to show: counts that are scaled, in their units, and averaged over runs. */
#ifndef HOST_STAT_RESULTS_H
#define HOST_STAT_RESULTS_H

#include "host/stream/record.h"
#include "host/stream/run.h"

/* A running mean. A long double holds any 64-bit count exactly. */
struct mean {
    uint64_t runs; /* 0: not counted */
    long double value;
    long double squares; /* the sum of the squared distances from it */
};

/* Times, and the counts of clocks, are in nanoseconds. */
struct figure {
    struct mean count;
    struct mean enabled;
    struct mean running;
};

enum scope {
    SCOPE_ALL,
    SCOPE_CPU,
    SCOPE_THREAD,
    SCOPE_REGION,
};

struct section {
    enum scope scope;
    char *name;
    struct mean calls; /* of a region */
    struct figure figures[];
};

struct results {
    bool scaled;
    uint32_t event_count;
    struct run_event *events;
    char *cpu_model; /* nullptr on real hardware */
    struct mean elapsed;
    GPtrArray *sections; /* in the order of their first use */
    GHashTable *by_name;
};

/* Copies what it needs of `run`. */
struct results *results_new(const struct run *run, bool scaled);
void results_free(struct results *results);

/*
 * Adds one run's counts to a section. `overheads` is nullptr, or has for each event what to take
 * off its count once that is scaled.
 */
struct section *results_add(struct results *results, const struct run *run, enum scope scope,
                            const char *name, const struct event_counts *counts,
                            const uint64_t *overheads);

void mean_add(struct mean *mean, uint64_t value);

/* The standard error of the mean, as a share of it. */
double mean_spread(const struct mean *mean);

/* What a multiplexed event would have counted in all of its time enabled. */
uint64_t counts_scaled(const struct event_counts *counts);

void counts_add(struct event_counts *sum, const struct event_counts *counts);

/* Never negative, whatever a target sends. */
struct event_counts counts_since(const struct event_counts *now, const struct event_counts *then);

#endif
