/* What the encoder asks of the ring. */
#ifndef BP_RING_H
#define BP_RING_H

#include "kernel/counter/buffer.h"

enum {
    BP_USUAL_SAMPLE_MAX = 105 /* bytes that are free at buffer->usual_end */
};

/* Finds `size` bytes at buffer->next. If they need a new block, it starts at `time`. */
bool bp_ring_make_room(struct bp_buffer *buffer, size_t size, enum bp_rank rank, uint64_t time);

#endif
