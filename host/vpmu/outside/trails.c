/* Bytes are noted when they are translated, and shared once they have retired. */
#include "host/vpmu/outside/trails.h"

#include <glib.h>
#include <stdatomic.h>

enum {
    RIVALS_MAX = 64 /* of the trails at one address, only the latest can be found again */
};

struct trail {
    struct outside_code expected;
    uint32_t length;
    const struct trail *older; /* at the same address */
};

struct code_trails {
    struct outside_code *shared;
    GPtrArray *all;
    GHashTable *latest; /* by the page's address, plus one in kernel mode */
};

struct code_trails *code_trails_new(struct outside_code *shared)
{
    struct code_trails *trails = g_new(struct code_trails, 1);

    *trails = (struct code_trails){shared, g_ptr_array_new_with_free_func(g_free),
                                   g_hash_table_new(nullptr, nullptr)};
    return trails;
}

void code_trails_free(struct code_trails *trails)
{
    g_hash_table_unref(trails->latest);
    g_ptr_array_unref(trails->all);
    g_free(trails);
}

static struct trail *trail_at(const struct code_trails *trails, uint32_t number)
{
    return trails->all->pdata[number - 1];
}

static bool leads_through(const struct trail *trail, const uint8_t *page)
{
    for (size_t at = 0; at < VPMU_PAGE_SIZE; at++) {
        if (outside_bit(trail->expected.ran, at) && trail->expected.bytes[at] != page[at])
            return false;
    }
    return true;
}

static const struct trail *longest_through(const struct trail *trail, const uint8_t *page)
{
    const struct trail *longest = nullptr;

    for (unsigned tried = 0; trail && tried < RIVALS_MAX; tried++, trail = trail->older) {
        if ((!longest || trail->length > longest->length) && leads_through(trail, page))
            longest = trail;
    }
    return longest;
}

uint32_t code_trails_find(struct code_trails *trails, const uint8_t *page, uint64_t address,
                          bool kernel)
{
    void *key = GSIZE_TO_POINTER(outside_page_of(address) + kernel);
    const struct trail *latest = g_hash_table_lookup(trails->latest, key);
    const struct trail *known = longest_through(latest, page);

    if (known)
        return known->expected.number;
    if (trails->all->len == OUTSIDE_KEPT_MAX)
        return 0;

    struct trail *trail = g_new(struct trail, 1);

    *trail = (struct trail){{trails->all->len + 1, kernel, address}, .older = latest};
    trails->shared[trails->all->len] = trail->expected;
    g_ptr_array_add(trails->all, trail);
    g_hash_table_insert(trails->latest, key, trail);
    return trail->expected.number;
}

void code_trails_expect(struct code_trails *trails, uint32_t number, const uint8_t *page,
                        size_t start, size_t size)
{
    struct outside_code *expected = &trail_at(trails, number)->expected;

    for (size_t at = start; at < MIN(start + size, VPMU_PAGE_SIZE); at++) {
        expected->bytes[at] = page[at];
        outside_set_bit(expected->ran, at);
    }
}

void code_trails_tread(struct code_trails *trails, uint32_t number, size_t start,
                       const struct vpmu_instruction *instruction)
{
    struct trail *trail = trail_at(trails, number);
    struct outside_code *shared = &trails->shared[number - 1];

    for (size_t at = start; at < MIN(start + instruction->length, VPMU_PAGE_SIZE); at++) {
        if (outside_bit(shared->ran, at))
            continue;
        shared->bytes[at] = trail->expected.bytes[at];
        if (at == start && instruction->flow == VPMU_FLOW_CALL)
            outside_set_bit(shared->calls, at);
        /* The host may be reading, and takes these bits first. */
        atomic_thread_fence(memory_order_release);
        outside_set_bit(shared->ran, at);
        trail->length++;
    }
}

uint32_t code_trails_length(const struct code_trails *trails, uint32_t number)
{
    return trail_at(trails, number)->length;
}
