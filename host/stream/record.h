/* A decoded record, whatever its source. Its pointers are good only during the call that has it. */
#ifndef HOST_STREAM_RECORD_H
#define HOST_STREAM_RECORD_H

#include "kernel/counter/buffer.h"

/* Of a sample from a source that does not say. */
constexpr uint32_t RECORD_NO_CPU = UINT32_MAX;

enum record_kind {
    RECORD_SAMPLE,
    RECORD_FORK,
    RECORD_EXIT,
    RECORD_COMM,
    RECORD_MMAP,
    RECORD_FAULT,
    RECORD_CUSTOM,
    RECORD_THROTTLE,
    RECORD_COUNTS,
    RECORD_LOSS,
};

static inline const char *record_kind_name(enum record_kind kind)
{
    static const char *const names[RECORD_LOSS + 1] = {
        "sample", "fork", "exit", "comm", "mmap", "fault", "custom", "throttle", "counts", "loss"};

    return names[kind];
}

/* One interrupted stack of a call chain. */
struct chain_context {
    uint32_t flags; /* enum bp_context_flag: the mode, which words are there, whether it was cut */
    uint32_t return_count;
    uint64_t pc; /* always set */
    uint64_t words[2];
    const uint64_t *returns; /* innermost first */
};

struct payload {
    uint32_t tag;
    struct bp_bytes bytes;
};

struct sample_record {
    uint32_t event; /* an index into the run's events */
    uint32_t parts; /* BP_MASK_CHAIN, _IBS_FETCH, _IBS_OP, _ADDRESS, _HALTED and _CUSTOM */
    bool kernel;
    uint64_t pc;
    uint64_t period; /* of a clock event, in nanoseconds */
    uint64_t address;
    uint32_t context_count;
    const struct chain_context *contexts; /* innermost first */
    uint32_t ibs_count;
    uint64_t ibs[BP_OP_REGISTERS]; /* raw, in perf's order; 0 past ibs_count */
    struct payload payload;
};

struct comm_record {
    enum bp_comm_cause cause;
    struct bp_bytes name;
};

/* The kernel's maps have the pid BP_KERNEL_PID. */
struct mmap_record {
    uint64_t start;
    uint64_t length;
    uint64_t offset; /* in the file */
    struct bp_bytes build_id;
    struct bp_bytes path;
};

struct fault_record {
    uint64_t vector;
    uint64_t pc;
    uint64_t address;
};

/* Times, and the counts of clock events, are in ticks of the target's clock. */
struct event_counts {
    uint64_t count;
    uint64_t enabled;
    uint64_t running;
    uint64_t samples;
};

/* first_event + event_count is within the run's events. */
struct counts_record {
    enum bp_counts_kind kind;
    uint64_t serial;
    uint32_t first_event;
    uint32_t event_count;
    struct event_counts counts[BP_COUNTS_BATCH];
    struct bp_bytes name;
};

/* Since the last such record of this CPU. */
struct loss_record {
    uint64_t samples;
    uint64_t task_records; /* after these, tasks are unknown until they are restated */
    uint64_t other_records;
    uint64_t blocks; /* a gap in the sequence: overwritten, or in a damaged part of the file */
};

struct record {
    enum record_kind kind;
    uint32_t cpu;
    uint64_t time; /* nanoseconds */
    struct bp_task_id task;
    uint32_t mask;           /* of its escape; 0 with none */
    struct bp_bytes encoded; /* as the CPU buffer had it; empty from any other source */
    union {
        struct sample_record sample;
        struct bp_task_id parent; /* RECORD_FORK; the record's task is the child */
        uint64_t status;          /* RECORD_EXIT */
        struct comm_record comm;
        struct mmap_record mmap;
        struct fault_record fault;
        struct payload custom;
        uint64_t throttle; /* periods are now stretched by 2 to this power */
        struct counts_record counts;
        struct loss_record loss;
    };
};

#endif
