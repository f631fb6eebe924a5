/*
 * Gives each distinct key a dense id and a value. A profile makes tens of millions of look-ups and
 * holds a million stacks, where GHashTable's allocation for each key and call for each comparison
 * would be most of the time and memory.
 */
#ifndef HOST_BASE_INTERN_H
#define HOST_BASE_INTERN_H

#include <stddef.h>
#include <stdint.h>

/* Private, and here only so that the accessors can be inlined. */
struct intern {
    struct intern_slot *slots; /* twice the capacity */
    uint32_t capacity;         /* a power of two */
    uint32_t count;
    size_t *starts; /* of each key in the pool, and of the next */
    uint8_t *pool;
    size_t pool_capacity;
    uint8_t *values;
    size_t value_size;
};

struct intern *intern_new(size_t value_size);
void intern_free(struct intern *table);

/*
 * The id of `key`, whose size is a multiple of 4 and which has no padding. A new key gets the next
 * id, and a value of zeros.
 */
uint32_t intern_add(struct intern *table, const void *key, size_t size);

static inline uint32_t intern_count(const struct intern *table)
{
    return table->count;
}

/* Both move when a key is added. A key is aligned to 8 if every key's size is a multiple of 8. */
static inline const void *intern_key(const struct intern *table, uint32_t id)
{
    return table->pool + table->starts[id];
}

static inline void *intern_value(const struct intern *table, uint32_t id)
{
    return table->values + id * table->value_size;
}

static inline size_t intern_key_size(const struct intern *table, uint32_t id)
{
    return table->starts[id + 1] - table->starts[id];
}

/* What this thread has added to all tables so far, those since freed too. */
uint64_t intern_added_bytes(void);

#endif
