/* An open-addressed table over one pool of keys. */
#include "host/base/intern.h"

#include <glib.h>
#include <string.h>

enum {
    FIRST_CAPACITY = 64
};

struct intern_slot {
    uint32_t hash;
    uint32_t id_plus_one; /* 0 while the slot is free */
};

static _Thread_local uint64_t added_bytes;

uint64_t intern_added_bytes(void)
{
    return added_bytes;
}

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
    table->starts = g_renew(size_t, table->starts, (size_t)capacity + 1);
    table->values = g_realloc(table->values, capacity * table->value_size + 1);
}

struct intern *intern_new(size_t value_size)
{
    struct intern *table = g_new0(struct intern, 1);

    table->value_size = value_size;
    resize(table, FIRST_CAPACITY);
    table->starts[0] = 0;
    return table;
}

void intern_free(struct intern *table)
{
    if (!table)
        return;
    g_free(table->slots);
    g_free(table->starts);
    g_free(table->pool);
    g_free(table->values);
    g_free(table);
}

static uint32_t append(struct intern *table, const void *key, size_t size)
{
    const uint32_t id = table->count++;
    const size_t end = table->starts[id] + size;

    added_bytes += size + table->value_size + sizeof *table->starts + 2 * sizeof *table->slots;
    if (end > table->pool_capacity) {
        table->pool_capacity = 2 * end;
        table->pool = g_realloc(table->pool, table->pool_capacity);
    }
    memcpy(table->pool + table->starts[id], key, size);
    table->starts[id + 1] = end;
    memset(intern_value(table, id), 0, table->value_size);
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
