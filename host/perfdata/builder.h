/* Writes a perf.data file in file form: the header, the records and the features. */
#ifndef HOST_PERFDATA_BUILDER_H
#define HOST_PERFDATA_BUILDER_H

#include <stdio.h>

#include "host/perfdata/layout.h"
#include "host/stream/record.h"
#include "host/stream/run.h"

struct perfdata_builder {
    FILE *file;
    const struct run *run;
    struct perfdata_header header;
    GByteArray *bytes; /* of the record or section that is being made */
    size_t round_size; /* bytes of records since the last round ended */
};

/* `file` must be able to seek. Errors are left in it, for whoever closes it. */
void perfdata_builder_begin(struct perfdata_builder *builder, FILE *file, const struct run *run);
void perfdata_builder_finish(struct perfdata_builder *builder);
void perfdata_builder_clear(struct perfdata_builder *builder);

/* The fields of every sample. Chains and IBS events add theirs. */
#define PERFDATA_BUILDER_SAMPLE_TYPE                                                \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
     PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)

static inline uint64_t perfdata_id_of_event(uint32_t event)
{
    return event + UINT64_C(1);
}

void perfdata_put(struct perfdata_builder *builder, const void *bytes, size_t size);
void perfdata_put_u32(struct perfdata_builder *builder, uint32_t value);
void perfdata_put_u64(struct perfdata_builder *builder, uint64_t value);

/* With a zero, and padded to 8 bytes. */
void perfdata_put_text(struct perfdata_builder *builder, struct bp_bytes text);

/* Writes what was put as one record. Any but a sample gets the task, time and CPU of `moment`. */
void perfdata_end_record(struct perfdata_builder *builder, uint32_t type, uint16_t misc,
                         const struct record *moment);

#endif
