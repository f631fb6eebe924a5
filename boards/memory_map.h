/* A set of physical pages, built from a firmware's list: unordered, unaligned and overlapping. */
#ifndef BOARDS_MEMORY_MAP_H
#define BOARDS_MEMORY_MAP_H

#include <stdint.h>

enum {
    MEMORY_MAP_RANGES = 128
};

struct memory_range {
    uint64_t start;
    uint64_t end; /* exclusive */
};

/* Ranges are whole pages, disjoint and in no order. Memory that finds no slot is left unused. */
struct memory_map {
    struct memory_range ranges[MEMORY_MAP_RANGES];
    unsigned count;
};

/* Adds the pages that lie wholly in the range, up to the end of the direct map. */
void memory_map_add(struct memory_map *map, uint64_t start, uint64_t size);

/* Removes every page that the range touches. */
void memory_map_remove(struct memory_map *map, uint64_t start, uint64_t size);

#endif
