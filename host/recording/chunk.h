/* The container of a recording. docs/recording-format.md is its specification. */
#ifndef HOST_RECORDING_CHUNK_H
#define HOST_RECORDING_CHUNK_H

#include <glib.h>
#include <stdio.h>

#include "kernel/counter/buffer.h"

#define RECORDING_MAGIC "BAREPERF"
#define RECORDING_DEFAULT_PATH "bareperf.data"
#define RECORDING_OLD_SUFFIX ".old"

enum {
    RECORDING_VERSION = 1,  /* 4 bytes, after the magic */
    CHUNK_MAX = UINT16_MAX, /* bytes of content, before and after compression */
};

enum chunk_type {
    CHUNK_DESCRIPTION = 1,
    CHUNK_IMAGE,
    CHUNK_SYMBOLS,
    CHUNK_BLOCK,
    CHUNK_END,
    CHUNK_CODE,
};

struct chunk {
    enum chunk_type type;
    struct bp_bytes content;
};

struct chunk_packer *chunk_packer_new(void);
void chunk_packer_free(struct chunk_packer *packer);

/* Appends a chunk to `file`, compressed if that is smaller. */
void chunk_pack(struct chunk_packer *packer, struct chunk chunk, GByteArray *file);

/* What a scanner has had to step over. */
struct chunk_damage {
    uint64_t places;
    uint64_t bytes;
    uint64_t tail; /* bytes at the very end that are no whole chunk; not in the other two */
};

struct chunk_scanner *chunk_scanner_new(FILE *file);
void chunk_scanner_free(struct chunk_scanner *scanner);

/* The next sound chunk, good until the next call. Fails at the end of the file. */
bool chunk_scan(struct chunk_scanner *scanner, struct chunk *chunk);

uint64_t chunk_scanner_bytes_read(const struct chunk_scanner *scanner);
const struct chunk_damage *chunk_scanner_damage(const struct chunk_scanner *scanner);

#endif
