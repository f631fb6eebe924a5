/*
 * Cuts the data of a perf.data file into whole records, and unpacks compressed ones. Records stay
 * where they were read, in large chunks that are used again: none is copied or allocated alone.
 */
#ifndef HOST_PERFDATA_SOURCE_H
#define HOST_PERFDATA_SOURCE_H

#include <stdio.h>

#include "host/stream/totals.h"

constexpr uint64_t PERFDATA_UNTIL_END = UINT64_MAX;

struct perfdata_chunk;

/* Reads `size` bytes of `file`, from where it stands. Damage and a cut go into `totals`. */
struct perfdata_source *perfdata_source_new(FILE *file, uint64_t size, struct totals *totals);

/* Every chunk must have been released. */
void perfdata_source_free(struct perfdata_source *source);

/* The next record, or nullptr at the end. It is good until the next call, or while `chunk` is held.
 */
const uint8_t *perfdata_source_next(struct perfdata_source *source, struct perfdata_chunk **chunk);

uint64_t perfdata_source_bytes_read(const struct perfdata_source *source);

/* The bytes of all chunks in use. */
size_t perfdata_source_memory(const struct perfdata_source *source);

void perfdata_chunk_hold(struct perfdata_chunk *chunk);
void perfdata_chunk_release(struct perfdata_chunk *chunk);

#endif
