/* What to count or sample. The host, the core, the HAL and programs all describe it so. */
#ifndef BP_EVENT_H
#define BP_EVENT_H

#include <stdint.h>

/* Up to BP_TYPE_RAW, types and their configs have the numbers that perf gives them. */
enum bp_event_type {
    BP_TYPE_HARDWARE = 0,  /* config is an enum bp_hardware_event */
    BP_TYPE_SOFTWARE = 1,  /* config is an enum bp_software_event */
    BP_TYPE_CACHE = 3,     /* config is a BP_CACHE_EVENT() */
    BP_TYPE_RAW = 4,       /* config is an event select register, less its mode and enable bits */
    BP_TYPE_IBS_FETCH = 8, /* config holds mode bits of FETCH_CTL, in place */
    BP_TYPE_IBS_OP = 9,    /* config holds mode bits of OP_CTL, in place */
};

enum bp_hardware_event {
    BP_CYCLES,
    BP_INSTRUCTIONS,
    BP_CACHE_REFERENCES,
    BP_CACHE_MISSES,
    BP_BRANCHES,
    BP_BRANCH_MISSES,
    BP_BUS_CYCLES,
    BP_STALLED_FRONTEND,
    BP_STALLED_BACKEND,
    BP_REF_CYCLES,
    BP_HARDWARE_EVENTS
};

enum bp_software_event {
    BP_CPU_CLOCK, /* both clocks count ticks of the run clock */
    BP_TASK_CLOCK,
    BP_PAGE_FAULTS,
    BP_CONTEXT_SWITCHES,
    BP_CPU_MIGRATIONS,
    BP_MINOR_FAULTS,
    BP_MAJOR_FAULTS,
    BP_SOFTWARE_EVENTS
};

enum bp_cache {
    BP_CACHE_L1D,
    BP_CACHE_L1I,
    BP_CACHE_LL,
    BP_CACHE_DTLB,
    BP_CACHE_ITLB,
    BP_CACHE_BRANCH,
    BP_CACHE_NODE,
    BP_CACHES
};

enum bp_cache_operation {
    BP_CACHE_READ,
    BP_CACHE_WRITE,
    BP_CACHE_PREFETCH,
    BP_CACHE_OPERATIONS
};

enum bp_cache_result {
    BP_CACHE_ACCESS,
    BP_CACHE_MISS
};

#define BP_CACHE_EVENT(cache, operation, result) ((cache) | (operation) << 8 | (result) << 16)

enum bp_event_flag {
    BP_EVENT_USER = 1 << 0,     /* count outside ring 0 */
    BP_EVENT_KERNEL = 1 << 1,   /* count in ring 0 */
    BP_EVENT_PRECISE = 1 << 2,  /* samples must name the exact instruction */
    BP_EVENT_GROUPED = 1 << 3,  /* runs only together with the event before it */
    BP_EVENT_OPTIONAL = 1 << 4, /* if the CPU lacks it, leave it out and measure the rest */
};

#define BP_PERIOD_MAX (UINT64_C(1) << 47)

struct bp_event {
    uint16_t type;      /* enum bp_event_type */
    uint16_t flags;     /* enum bp_event_flag */
    uint32_t frequency; /* samples a second to adapt the period to; 0 keeps it fixed */
    uint64_t config;
    uint64_t period; /* events for each sample, or the first guess at it; 0 only counts */
};

#endif
