/*
 * Blocks in, records out: decodes the blocks of all CPUs, and pushes their records into a stream in
 * time order. A record goes out once every CPU has sealed a block that ends after it, or when too
 * much is waiting for a CPU that stays silent.
 */
#ifndef HOST_STREAM_MERGE_H
#define HOST_STREAM_MERGE_H

#include "host/stream/stream.h"

struct merge *merge_new(struct stream *stream);
void merge_free(struct merge *merge);

/*
 * Takes a copy of a block: its header and records, in `size` bytes or fewer, at any alignment.
 * Each CPU's must come in sequence, and an open one last. A malformed one is counted in the totals.
 */
void merge_add_block(struct merge *merge, const void *block, size_t size);

/* Passes on everything that is waiting: at the end, or when a live view cannot wait. */
void merge_flush(struct merge *merge);

#endif
