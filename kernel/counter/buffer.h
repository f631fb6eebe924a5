/*
 * The encoder: writes one CPU's ring. It knows nothing of counters or tasks, so the virtual PMU
 * uses it too. Calls on one buffer must not nest.
 */
#ifndef BP_BUFFER_H
#define BP_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/counter/chain.h"
#include "kernel/counter/config.h"
#include "kernel/counter/control.h"

struct bp_task_id {
    uint32_t pid;
    uint32_t tid;
};

struct bp_bytes {
    const void *data;
    size_t size;
};

struct bp_label {
    uint32_t tag;
    uint32_t size;
    uint8_t data[BP_LABEL_MAX];
};

struct bp_ibs_sample {
    uint64_t pc;    /* OP_RIP or FETCH_LINADDR */
    uint32_t unit;  /* BP_MASK_IBS_FETCH or BP_MASK_IBS_OP */
    uint32_t count; /* of registers; one that the CPU lacks is 0, or past the count */
    uint64_t registers[BP_OP_REGISTERS];
};

struct bp_sample {
    uint64_t time; /* never less than that of the record before */
    uint64_t pc;
    uint64_t period;
    struct bp_task_id task;
    uint8_t event;
    bool kernel;
    /* Which of the rest it has: BP_MASK_CHAIN, _IBS_FETCH, _IBS_OP, _ADDRESS, _HALTED, _CUSTOM. */
    uint32_t parts;
    const struct bp_chain *chain;
    const struct bp_ibs_sample *ibs;
    uint64_t address;
    const struct bp_label *label;
};

/* A record that stands alone. Its part is some numbers and then some strings, as format.h lists. */
struct bp_record {
    uint64_t time;
    struct bp_task_id task;
    enum bp_mask kind;
    uint8_t number_count;
    uint8_t string_count;
    const uint64_t *numbers;
    struct bp_bytes strings[2];
};

/* Samples and marks leave a quarter of a ring to the records that the rest cannot do without. */
enum bp_rank {
    BP_RANK_ORDINARY, /* if it does not fit, it is counted as lost */
    BP_RANK_RESERVED, /* the same, but it may use the reserve */
    BP_RANK_RETRIED,  /* may use the reserve, and is no loss, as the caller will try again */
};

struct bp_buffer {
    uint8_t *next;
    uint8_t *end;       /* of the room in the open block */
    uint8_t *usual_end; /* up to here the usual sample fits, and takes nothing from the reserve */
    struct bp_block *block;
    struct bp_ring *ring;
    struct bp_geometry geometry;
    bool overwrite;
    void (*sealed)(void);

    /* What the open block has stated so far. */
    uint64_t time;
    uint64_t pc;
    uint64_t other_pc; /* the last in the other mode, so that steps stay within one image */
    struct bp_task_id task;
    uint8_t mode;
    uint64_t periods[BP_MAX_EVENTS];
};

/* Empties a CPU's ring, after bp_control_assign(). `sealed`, if given, is called for each block. */
void bp_buffer_reset(struct bp_buffer *buffer, struct bp_control *control, uint32_t cpu,
                     uint64_t time, void (*sealed)(void));

/* Both return whether there was room. */
bool bp_buffer_sample(struct bp_buffer *buffer, const struct bp_sample *sample);
bool bp_buffer_record(struct bp_buffer *buffer, const struct bp_record *record, enum bp_rank rank);

/* Seals the open block, even an empty one, unless that would take from the reserve. */
void bp_buffer_flush(struct bp_buffer *buffer, uint64_t time);

/* Whether at least half of the reserve is free. */
bool bp_buffer_has_room(const struct bp_buffer *buffer);

/* The size to give bp_chain_reset(). */
static inline unsigned bp_buffer_chain_size(const struct bp_buffer *buffer)
{
    return buffer->geometry.block_size / (BP_BLOCK_MAX / (unsigned)BP_CHAIN_MAX);
}

#endif
