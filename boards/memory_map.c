/* A set of physical pages. */
#include "boards/memory_map.h"

#include "boards/layout.h"

/* Firmware may describe memory that the kernel cannot reach, or a range that wraps around. */
static struct memory_range reachable(uint64_t start, uint64_t size)
{
    if (start >= DIRECT_MAP_BYTES)
        return (struct memory_range){0, 0};
    if (size > DIRECT_MAP_BYTES - start)
        size = DIRECT_MAP_BYTES - start;
    return (struct memory_range){start, start + size};
}

static void append(struct memory_map *map, uint64_t start, uint64_t end)
{
    if (start < end && map->count < MEMORY_MAP_RANGES)
        map->ranges[map->count++] = (struct memory_range){start, end};
}

void memory_map_add(struct memory_map *map, uint64_t start, uint64_t size)
{
    struct memory_range range = reachable(start, size);

    memory_map_remove(map, start, size);
    append(map, page_round_up(range.start), page_round_down(range.end));
}

void memory_map_remove(struct memory_map *map, uint64_t start, uint64_t size)
{
    struct memory_range hole = reachable(start, size);

    if (hole.start == hole.end)
        return;
    /* Backwards, so that neither a moved range nor a new piece is looked at twice. */
    for (unsigned i = map->count; i-- > 0;) {
        struct memory_range range = map->ranges[i];

        if (range.end <= hole.start || hole.end <= range.start)
            continue;
        map->ranges[i] = map->ranges[--map->count];
        append(map, range.start, page_round_down(hole.start));
        append(map, page_round_up(hole.end), range.end);
    }
}
