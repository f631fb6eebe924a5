/* Orders structs by a uint64_t field, and searches a GArray that is in such an order. */
#ifndef HOST_BASE_SORTED_H
#define HOST_BASE_SORTED_H

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

/* For the functions that sorting calls: negative if `a` is less, and positive if it is greater. */
static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* How many elements have `field` at or below `value`. */
#define sorted_rank(array, type, field, value) \
    sorted_rank_at(array, sizeof(type), offsetof(type, field), value)

/* The last of those, or nullptr. */
#define sorted_floor(array, type, field, value) \
    ((type *)sorted_floor_at(array, sizeof(type), offsetof(type, field), value))

static inline guint sorted_rank_at(const GArray *array, size_t size, size_t offset, uint64_t value)
{
    guint low = 0;
    guint high = array->len;

    while (low < high) {
        const guint middle = low + (high - low) / 2;

        if (G_STRUCT_MEMBER(uint64_t, array->data, middle *size + offset) <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline void *sorted_floor_at(const GArray *array, size_t size, size_t offset, uint64_t value)
{
    const guint rank = sorted_rank_at(array, size, offset, value);

    return rank != 0 ? array->data + (rank - 1) * size : nullptr;
}

#endif
