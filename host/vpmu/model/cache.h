/* A set-associative store of tags: a cache, or a TLB. */
#ifndef HOST_VPMU_MODEL_CACHE_H
#define HOST_VPMU_MODEL_CACHE_H

#include "host/vpmu/model/block.h"

struct vpmu_cache {
    uint64_t *tags;  /* 0 is an empty way. With LRU, each set has its newest first */
    uint8_t *oldest; /* with FIFO, that way of each set */
    uint32_t set_mask;
    uint32_t ways; /* 0: there is no such level, and everything misses */
};

/* `entries / ways` must be a power of two, or `entries` 0. */
void vpmu_cache_init(struct vpmu_cache *cache, uint32_t entries, uint32_t ways);
void vpmu_cache_destroy(struct vpmu_cache *cache);
void vpmu_cache_empty(struct vpmu_cache *cache);

/* A line's tag is the address of its last byte, so that none is 0. */
static inline uint64_t vpmu_line_tag(uint64_t address)
{
    return address | (VPMU_LINE_SIZE - 1);
}

static inline uint64_t *vpmu_cache_set(const struct vpmu_cache *cache, uint64_t tag)
{
    return cache->tags + (size_t)((tag / VPMU_LINE_SIZE & cache->set_mask) * cache->ways);
}

/* Has the host fetch the tag's set. It changes nothing in the model. */
static inline void vpmu_cache_prefetch(const struct vpmu_cache *cache, uint64_t tag)
{
    for (uint32_t way = 0; way < cache->ways; way += VPMU_LINE_SIZE / sizeof tag)
        __builtin_prefetch(vpmu_cache_set(cache, tag) + way, true);
}

/* Returns whether the tag was there, and makes it the newest of its set: LRU. */
static inline bool vpmu_cache_touch(struct vpmu_cache *cache, uint64_t tag)
{
    if (cache->ways == 0)
        return false;
    uint64_t *set = vpmu_cache_set(cache, tag);
    uint64_t moving = tag;

    for (uint32_t way = 0; way < cache->ways; way++) {
        const uint64_t here = set[way];

        set[way] = moving;
        if (here == tag)
            return true;
        moving = here;
    }
    return false;
}

/* These two make a FIFO, in which a hit changes nothing. The second returns what it pushes out. */
bool vpmu_cache_holds(const struct vpmu_cache *cache, uint64_t tag);

static inline uint64_t vpmu_cache_push(struct vpmu_cache *cache, uint64_t tag)
{
    uint8_t *oldest = &cache->oldest[tag / VPMU_LINE_SIZE & cache->set_mask];
    uint64_t *way = vpmu_cache_set(cache, tag) + *oldest;
    const uint64_t pushed_out = *way;

    *way = tag;
    *oldest = *oldest + 1U == cache->ways ? 0 : *oldest + 1;
    return pushed_out;
}

#endif
