/* Turns one of the kernel's records into a struct record. */
#ifndef HOST_PERFDATA_DECODE_H
#define HOST_PERFDATA_DECODE_H

#include "host/perfdata/description.h"
#include "host/stream/record.h"

enum {
    PERFDATA_CHAIN_MAX = UINT16_MAX / sizeof(uint64_t), /* entries that fit in a record */
    PERFDATA_CONTEXTS_MAX = 8,
};

/* The parts of a sample that need more work than most sinks want. */
struct perfdata_sample_parts {
    struct bp_bytes counts; /* PERF_SAMPLE_READ */
    struct bp_bytes chain;
    uint32_t ibs_capabilities;
};

/* Room for a decoded chain. */
struct perfdata_chain {
    struct chain_context contexts[PERFDATA_CONTEXTS_MAX];
    uint64_t returns[PERFDATA_CHAIN_MAX];
};

/* 0 if it has none, as the records that perf makes up for tasks that already exist. */
uint64_t perfdata_record_time(const struct perfdata_description *description, const uint8_t *raw);

/* Sets all but the chain. Fails if the sample is too short for its event, or has no event. */
bool perfdata_decode_sample(const struct perfdata_description *description, const uint8_t *raw,
                            struct record *record, struct perfdata_sample_parts *parts);

void perfdata_decode_chain(struct bp_bytes entries, struct perfdata_chain *room,
                           struct sample_record *sample);

/* Of any other record: sets the task, time and CPU that trail it, and gives its own fields. */
struct fields perfdata_decode_trailer(const struct perfdata_description *description,
                                      const uint8_t *raw, struct record *record);

/* Takes the next count, and its counter's id, off a sample's counts. Fails after the last. */
struct perfdata_counts {
    struct fields fields;
    uint64_t format;
};

struct perfdata_counts perfdata_counts_of(struct bp_bytes counts, uint64_t read_format);
bool perfdata_next_count(struct perfdata_counts *counts, uint64_t *value, uint64_t *id);

#endif
