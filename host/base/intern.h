/*
 * Gives each distinct key a dense id and a value. A profile makes tens of millions of look-ups and
 * holds a million stacks, where GHashTable's allocation for each key and call for each comparison
 * would be most of the time and memory.
 */
#ifndef HOST_BASE_INTERN_H
#define HOST_BASE_INTERN_H

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

#define INTERN_ALIGN(size) (((size) + 7) & ~(size_t)7)

/*
 * Private, and here only so that the accessors can be inlined. An entry is a value and then its
 * key, so that finding one in a table of equal sizes takes two cache misses.
 */
struct intern {
    struct intern_slot *slots; /* twice the capacity */
    uint32_t capacity;         /* a power of two */
    uint32_t count;
    uint8_t *pool;
    size_t pool_capacity;
    size_t value_size;
    size_t key_size; /* of every key, while there is no `ends` */
    size_t *ends;    /* of the entry before each, once keys have had two sizes */
};

struct intern *intern_new(size_t value_size);
void intern_free(struct intern *table);

/*
 * The id of `key`, whose size is a multiple of 4 and which has no padding. A new key gets the next
 * id, and a value of zeros, and is paid for from the budget.
 */
uint32_t intern_add(struct intern *table, const void *key, size_t size);

static inline uint32_t intern_count(const struct intern *table)
{
    return table->count;
}

static inline size_t intern_offset(const struct intern *table, uint32_t id)
{
    return table->ends ? INTERN_ALIGN(table->ends[id])
                       : id * INTERN_ALIGN(table->value_size + table->key_size);
}

/* Both are aligned to 8, and move when a key is added. */
static inline void *intern_value(const struct intern *table, uint32_t id)
{
    return table->pool + intern_offset(table, id);
}

static inline const void *intern_key(const struct intern *table, uint32_t id)
{
    return table->pool + intern_offset(table, id) + table->value_size;
}

static inline size_t intern_key_size(const struct intern *table, uint32_t id)
{
    return table->ends ? table->ends[id + 1] - intern_offset(table, id) - table->value_size
                       : table->key_size;
}

/* Every id, in the order of `compare`, which is given pointers to two. Free it. */
uint32_t *intern_sorted_ids(const struct intern *table, GCompareDataFunc compare, void *context);

#endif
