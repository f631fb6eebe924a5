/* Reads a program's ELF headers, and trusts none of them. */
#ifndef KERNEL_OS_ELF_H
#define KERNEL_OS_ELF_H

#include "kernel/counter/buffer.h"

enum {
    PROGRAM_MAX_SEGMENTS = 8
};

struct segment {
    uint64_t start;
    uint64_t size;
    uint64_t file_offset;
    uint64_t file_size; /* the rest is zeros */
    bool writable;
};

/* Segments rise, share no page, and lie within the file and from USER_START to USER_HEAP_END. */
struct program {
    uint64_t entry; /* within a segment */
    struct segment segments[PROGRAM_MAX_SEGMENTS];
    unsigned segment_count;
    struct bp_bytes build_id; /* within the file; may be empty */
};

/* Returns false unless the file is a whole static program from `bareperf cc`. */
bool elf_read_program(struct bp_bytes file, struct program *program);

/* The build id among these notes, or nothing. */
struct bp_bytes elf_find_build_id(struct bp_bytes notes);

#endif
