/* The decoder of one block of a CPU buffer. */
#ifndef HOST_STREAM_BLOCK_H
#define HOST_STREAM_BLOCK_H

#include "host/stream/cursor.h"
#include "host/stream/record.h"
#include "host/stream/run.h"

enum {
    BLOCK_CONTEXTS_MAX = 32
};

struct block_decoder {
    const struct run *run;
    struct bp_block header;
    struct cursor cursor;
    uint64_t unknown_parts; /* escapes with bits that this version does not know */
    bool broken;            /* a record was malformed, and the rest of the block is given up */

    /* What the block has stated so far. */
    uint64_t time;   /* in ticks */
    uint64_t pcs[2]; /* the last in user mode, and in the kernel */
    struct bp_task_id task;
    bool kernel;
    uint64_t periods[BP_EVENT_CODES];

    struct chain_context contexts[BLOCK_CONTEXTS_MAX];
    uint64_t returns[BP_CHAIN_MAX / BP_ENTRY_SIZE];
};

/* Copies out a block's header. Fails if `size` bytes are not a block of one of the run's CPUs. */
bool block_read_header(const struct run *run, const void *block, size_t size,
                       struct bp_block *header);

/* Starts on a block that has passed that check, and must outlive the decoding. */
void block_decoder_start(struct block_decoder *decoder, const struct run *run, const void *block);

/* The next record, which points into the block and the decoder. Fails at the end. */
bool block_decode(struct block_decoder *decoder, struct record *record);

#endif
