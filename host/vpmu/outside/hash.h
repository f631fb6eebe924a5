/* An index into a table of fixed size. It takes no pointers, so that runs repeat. */
#ifndef HOST_VPMU_OUTSIDE_HASH_H
#define HOST_VPMU_OUTSIDE_HASH_H

#include <stdint.h>

/* 2^64 over the golden ratio: the high bits of a product with it depend on all the others. */
constexpr uint64_t HASH_FACTOR = 0x9E3779B97F4A7C15;

static inline uint64_t hash_words(uint64_t a, uint64_t b, uint64_t c, unsigned bits)
{
    return ((a * HASH_FACTOR + b) * HASH_FACTOR + c) * HASH_FACTOR >> (64 - bits);
}

#endif
