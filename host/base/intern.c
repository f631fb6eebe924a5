/* An open-addressed table over one pool of keys. */
#include "host/base/intern.h"

#include <string.h>

#include "host/base/budget.h"

enum {
    FIRST_CAPACITY = 64
};

struct intern_slot {
    uint32_t hash;
    uint32_t id_plus_one; /* 0 while the slot is free */
};

static uint32_t hash_of(const uint8_t *key, size_t size)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = size;
    uint64_t word;
    uint32_t half = 0;

    for (; size >= sizeof word; size -= sizeof word, key += sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = (hash ^ word) * golden_ratio;
        hash ^= hash >> 32;
    }
    if (size != 0)
        memcpy(&half, key, sizeof half);
    return (uint32_t)((hash ^ half) * golden_ratio >> 32);
}

static void resize(struct intern *table, uint32_t capacity)
{
    const size_t mask = 2 * (size_t)capacity - 1;
    struct intern_slot *slots = g_new0(struct intern_slot, mask + 1);

    for (size_t old = 0; old < 2 * (size_t)table->capacity; old++) {
        size_t at = table->slots[old].hash & mask;

        if (table->slots[old].id_plus_one == 0)
            continue;
        while (slots[at].id_plus_one != 0)
            at = (at + 1) & mask;
        slots[at] = table->slots[old];
    }
    g_free(table->slots);
    table->slots = slots;
    table->capacity = capacity;
    if (table->ends)
        table->ends = g_renew(size_t, table->ends, (size_t)capacity + 1);
}

struct intern *intern_new(size_t value_size)
{
    struct intern *table = g_new0(struct intern, 1);

    table->value_size = INTERN_ALIGN(value_size);
    resize(table, FIRST_CAPACITY);
    return table;
}

void intern_free(struct intern *table)
{
    if (!table)
        return;
    g_free(table->slots);
    g_free(table->ends);
    g_free(table->pool);
    g_free(table);
}

static void allow_any_size(struct intern *table)
{
    size_t *ends = g_new(size_t, (size_t)table->capacity + 1);

    ends[0] = 0;
    for (uint32_t id = 0; id < table->count; id++)
        ends[id + 1] = intern_offset(table, id) + table->value_size + table->key_size;
    table->ends = ends;
}

static uint32_t append(struct intern *table, const void *key, size_t size)
{
    if (table->count == 0)
        table->key_size = size;
    if (size != table->key_size && !table->ends)
        allow_any_size(table);

    const uint32_t id = table->count++;
    const size_t start = intern_offset(table, id);
    const size_t end = start + table->value_size + size;

    budget_spend(end - start + sizeof *table->ends + 2 * sizeof *table->slots);
    if (end > table->pool_capacity) {
        table->pool_capacity = 2 * end;
        table->pool = g_realloc(table->pool, table->pool_capacity);
    }
    memset(table->pool + start, 0, table->value_size);
    memcpy(table->pool + start + table->value_size, key, size);
    if (table->ends)
        table->ends[id + 1] = end;
    if (table->count == table->capacity)
        resize(table, 2 * table->capacity);
    return id;
}

uint32_t intern_add(struct intern *table, const void *key, size_t size)
{
    const size_t mask = 2 * (size_t)table->capacity - 1;
    const uint32_t hash = hash_of(key, size);

    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct intern_slot *slot = &table->slots[at];
        const uint32_t id = slot->id_plus_one - 1;

        if (slot->id_plus_one == 0) {
            *slot = (struct intern_slot){hash, table->count + 1};
            return append(table, key, size);
        }
        if (slot->hash == hash && intern_key_size(table, id) == size &&
            memcmp(intern_key(table, id), key, size) == 0)
            return id;
    }
}

uint32_t *intern_sorted_ids(const struct intern *table, GCompareDataFunc compare, void *context)
{
    uint32_t *ids = g_new(uint32_t, (size_t)table->count + 1);

    for (uint32_t id = 0; id < table->count; id++)
        ids[id] = id;
    g_qsort_with_data(ids, (gint)table->count, sizeof *ids, compare, context);
    return ids;
}
