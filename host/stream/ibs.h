/*
 * Decodes IBS registers. A field that this CPU lacks, whose valid bit is clear, or that an erratum
 * spoils is absent, so that nobody can show a stale value.
 */
#ifndef HOST_STREAM_IBS_H
#define HOST_STREAM_IBS_H

#include "host/stream/record.h"
#include "host/stream/run.h"

enum ibs_field {
    IBS_FETCH_PERIOD,
    IBS_FETCH_COUNT,
    IBS_FETCH_LATENCY,
    IBS_FETCH_ENABLED,
    IBS_FETCH_VALID,
    IBS_FETCH_COMPLETED,
    IBS_FETCH_ICACHE_MISS,
    IBS_FETCH_PHYSICAL_VALID,
    IBS_FETCH_PAGE_SIZE, /* bytes */
    IBS_FETCH_L1_TLB_MISS,
    IBS_FETCH_L2_TLB_MISS,
    IBS_FETCH_RANDOMISED,
    IBS_FETCH_L2_MISS,
    IBS_FETCH_L3_MISS_ONLY,
    IBS_FETCH_OP_CACHE_MISS,
    IBS_FETCH_L3_MISS,
    IBS_FETCH_ADDRESS,
    IBS_FETCH_PHYSICAL,
    IBS_FETCH_TLB_REFILL_LATENCY,

    IBS_OP_PERIOD,
    IBS_OP_L3_MISS_ONLY,
    IBS_OP_ENABLED,
    IBS_OP_VALID,
    IBS_OP_COUNTS_OPS,
    IBS_OP_COUNT,
    IBS_OP_LATENCY_THRESHOLD, /* cycles */
    IBS_OP_RIP,
    IBS_OP_COMPLETE_TO_RETIRE,
    IBS_OP_TAG_TO_RETIRE,
    IBS_OP_RETURN,
    IBS_OP_TAKEN,
    IBS_OP_MISPREDICTED,
    IBS_OP_BRANCH,
    IBS_OP_RIP_INVALID,
    IBS_OP_FUSED,
    IBS_OP_MICROCODE,
    IBS_OP_LINE_OWNED,
    IBS_OP_REMOTE_NODE,
    IBS_OP_SOURCE, /* enum bp_ibs_source */
    IBS_OP_STREAMING_STORE,
    IBS_OP_REMOTE_SOCKET,
    IBS_OP_LOAD,
    IBS_OP_STORE,
    IBS_OP_L1_TLB_MISS,
    IBS_OP_L2_TLB_MISS,
    IBS_OP_L1_TLB_HIT_2M,
    IBS_OP_L1_TLB_HIT_1G,
    IBS_OP_PAGE_SIZE, /* bytes */
    IBS_OP_L2_TLB_HIT_2M,
    IBS_OP_CACHE_MISS,
    IBS_OP_MISALIGNED,
    IBS_OP_LOAD_BANK_CONFLICT,
    IBS_OP_STORE_BANK_CONFLICT,
    IBS_OP_FORWARDED,
    IBS_OP_FORWARD_CANCELLED,
    IBS_OP_WRITE_COMBINING,
    IBS_OP_UNCACHEABLE,
    IBS_OP_LOCKED,
    IBS_OP_NO_MISS_BUFFER,
    IBS_OP_ADDRESS_VALID,
    IBS_OP_PHYSICAL_VALID,
    IBS_OP_L2_TLB_HIT_1G,
    IBS_OP_L2_MISS,
    IBS_OP_PREFETCH,
    IBS_OP_WIDTH, /* bytes */
    IBS_OP_OPEN_REQUESTS,
    IBS_OP_MISS_LATENCY,
    IBS_OP_TLB_REFILL_LATENCY,
    IBS_OP_ADDRESS,
    IBS_OP_PHYSICAL,
    IBS_OP_TARGET,
    IBS_OP_LOAD_RESYNC,
    IBS_FIELDS
};

/* What decoding depends on. */
struct ibs_cpu {
    uint32_t capabilities; /* BP_IBS_CAP_ bits */
    uint32_t errata;       /* enum bp_x86_erratum */
    uint32_t family;
    uint32_t model;
};

struct ibs_cpu ibs_cpu_of(const struct run *run);

/* Returns whether the sample has this field. If not, `value` is 0. */
bool ibs_get(const struct ibs_cpu *cpu, const struct sample_record *sample, enum ibs_field field,
             uint64_t *value);

/* The field, or 0 if it is absent. */
uint64_t ibs_value(const struct ibs_cpu *cpu, const struct sample_record *sample,
                   enum ibs_field field);

/* AMD's name, as "DcMissLat"; and the one for JSON, as "miss_latency". */
const char *ibs_field_label(enum ibs_field field);
const char *ibs_field_name(enum ibs_field field);
bool ibs_field_is_address(enum ibs_field field);
bool ibs_field_is_flag(enum ibs_field field);

/* Its index in the sample. */
unsigned ibs_field_register(enum ibs_field field);

/* Where a load found its data, as "L1", "L2" or "DRAM". nullptr if the sample is no load. */
const char *ibs_load_source(const struct ibs_cpu *cpu, const struct sample_record *sample);

/* A line for each register: its name, its raw value and the fields that it has. Free it. */
char *ibs_describe(const struct ibs_cpu *cpu, const struct sample_record *sample);

#endif
