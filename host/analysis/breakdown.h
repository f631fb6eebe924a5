/* Sorts IBS samples into groups, and adds up some of their fields in each. */
#ifndef HOST_ANALYSIS_BREAKDOWN_H
#define HOST_ANALYSIS_BREAKDOWN_H

#include "host/stream/ibs.h"
#include "host/stream/stream.h"

enum {
    BREAKDOWN_FIELDS = 7
};

/* Each takes only the samples that it applies to. */
enum grouping {
    BY_LOAD_SOURCE,
    BY_MISS_LATENCY,
    BY_TLB_OUTCOME,
    BY_MEMORY_INSTRUCTION,
    BY_DATA_SYMBOL,
    BY_PAGE,
    BY_CACHE_LINE,
    BY_BRANCH,
    BY_FETCH_LATENCY,
    BY_FETCHED_FUNCTION,
    GROUPINGS
};

struct field_sum {
    uint64_t sum;
    uint64_t known; /* samples that had the field */
};

struct group {
    char *label;
    uint64_t samples;
    unsigned writers; /* CPUs that stored */
    struct field_sum fields[BREAKDOWN_FIELDS];
};

struct breakdown *breakdown_new(const struct run *run, enum grouping grouping,
                                const enum ibs_field *fields, unsigned count);
void breakdown_free(struct breakdown *breakdown);

/* The sink must ask for data. */
void breakdown_add(struct breakdown *breakdown, const struct sample *sample);

uint64_t breakdown_samples(const struct breakdown *breakdown);

/*
 * Up to `most` struct group: in their natural order, or else by the sum of field number `lead`
 * (none if negative) and then by samples. With `shared`, only those that several CPUs stored to.
 * Free it.
 */
GArray *breakdown_groups(const struct breakdown *breakdown, int lead, bool shared, uint64_t most);

#endif
