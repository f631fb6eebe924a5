/* The parts of a cache that are off the fast path. */
#include "host/vpmu/model/cache.h"

#include <glib.h>

void vpmu_cache_init(struct vpmu_cache *cache, uint32_t entries, uint32_t ways)
{
    *cache = (struct vpmu_cache){0};
    if (entries == 0)
        return;
    cache->tags = g_new0(uint64_t, entries);
    cache->set_mask = entries / ways - 1;
    cache->ways = ways;
}

void vpmu_cache_destroy(struct vpmu_cache *cache)
{
    g_free(cache->tags);
}

void vpmu_cache_empty(struct vpmu_cache *cache)
{
    if (cache->tags)
        memset(cache->tags, 0, (cache->set_mask + 1UL) * cache->ways * sizeof *cache->tags);
}

bool vpmu_cache_holds(const struct vpmu_cache *cache, uint64_t tag)
{
    const uint64_t *set = vpmu_cache_set(cache, tag);

    for (uint32_t way = 0; way < cache->ways; way++) {
        if (set[way] == tag)
            return true;
    }
    return false;
}

uint64_t vpmu_cache_push(struct vpmu_cache *cache, uint64_t tag)
{
    uint64_t *set = vpmu_cache_set(cache, tag);
    const uint64_t oldest = set[cache->ways - 1];

    memmove(set + 1, set, (cache->ways - 1) * sizeof *set);
    set[0] = tag;
    return oldest;
}
