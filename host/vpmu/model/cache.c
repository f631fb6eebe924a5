/* The parts of a cache that are off the fast path. */
#include "host/vpmu/model/cache.h"

#include <errno.h>
#include <glib.h>
#include <sys/mman.h>

static size_t size_of_tags(const struct vpmu_cache *cache)
{
    return (cache->set_mask + 1UL) * cache->ways * sizeof *cache->tags;
}

void vpmu_cache_init(struct vpmu_cache *cache, uint32_t entries, uint32_t ways)
{
    *cache = (struct vpmu_cache){};
    if (entries == 0)
        return;
    cache->set_mask = entries / ways - 1;
    cache->ways = ways;
    cache->oldest = g_malloc0(entries / ways);
    /* So they cost nothing until used, and then few of the host's lines and TLB entries. */
    cache->tags = mmap(nullptr, size_of_tags(cache), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (cache->tags == MAP_FAILED)
        g_error("no memory for a modelled cache: %s", g_strerror(errno));
    madvise(cache->tags, size_of_tags(cache), MADV_HUGEPAGE);
}

void vpmu_cache_destroy(struct vpmu_cache *cache)
{
    g_free(cache->oldest);
    if (cache->tags)
        munmap(cache->tags, size_of_tags(cache));
}

void vpmu_cache_empty(struct vpmu_cache *cache)
{
    if (cache->tags)
        memset(cache->tags, 0, size_of_tags(cache));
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
