/* Reads what the fake machine's reader has taken, with the host's decoder. */
#ifndef BP_RECORDS_FAKE_H
#define BP_RECORDS_FAKE_H

#include "host/stream/record.h"

struct summary {
    uint64_t records[RECORD_LOSS + 1]; /* by kind */
    uint64_t weight;                   /* of all samples */
    uint64_t least_weight;
    uint64_t most_weight;
    uint64_t kernel_samples;
    uint64_t kernel_weight;
    uint64_t labelled_samples;
    uint64_t lost_samples;
    uint64_t lost_task_records;
    uint64_t restated_tasks;
    uint64_t counts[BP_COUNTS_REGION_END + 1];     /* records, by kind */
    uint64_t last_count[BP_COUNTS_REGION_END + 1]; /* of event 0 in the last of each */
    uint64_t taken;                                /* samples, by the final counts */
    uint64_t final_count;
    uint64_t last_throttle;
};

/* Aborts on a block that does not decode, is out of sequence, or goes back in time. */
struct summary machine_summary(void);

#endif
