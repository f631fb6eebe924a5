/* The set of free pages, against a plain array of them. */
#include "boards/memory_map.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "boards/layout.h"

enum {
    PAGES = 100
};

static unsigned ranges_holding(const struct memory_map *map, uint64_t address)
{
    unsigned count = 0;

    for (unsigned i = 0; i < map->count; i++)
        count += map->ranges[i].start <= address && address < map->ranges[i].end;
    return count;
}

static void a_page_is_there_once_if_the_last_range_to_touch_it_added_it_whole(void **)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct memory_map map = {};
    bool expected[PAGES] = {false};

    for (unsigned step = 0; step < 2000; step++) {
        uint64_t start = g_rand_int_range(random, 0, PAGES * 2) * (PAGE_SIZE / 2);
        uint64_t size = g_rand_int_range(random, 0, 20) * (PAGE_SIZE / 2);
        bool add = g_rand_boolean(random);

        (add ? memory_map_add : memory_map_remove)(&map, start, size);
        for (uint64_t page = 0; page < PAGES; page++) {
            uint64_t first = page * PAGE_SIZE;
            uint64_t last = first + PAGE_SIZE - 1;

            if (size > 0 && start <= last && first < start + size)
                expected[page] = add && start <= first && last < start + size;
            assert_int_equal(ranges_holding(&map, first), expected[page]);
            assert_int_equal(ranges_holding(&map, last), expected[page]);
        }
    }
}

static void memory_beyond_the_direct_map_is_left_out(void **)
{
    struct memory_map map = {};

    memory_map_add(&map, DIRECT_MAP_BYTES, PAGE_SIZE);
    memory_map_add(&map, DIRECT_MAP_BYTES - PAGE_SIZE, UINT64_MAX);
    assert_int_equal(map.count, 1);
    assert_int_equal(map.ranges[0].start, DIRECT_MAP_BYTES - PAGE_SIZE);
    assert_int_equal(map.ranges[0].end, DIRECT_MAP_BYTES);
}

static void a_full_map_still_removes_what_it_must(void **)
{
    struct memory_map map = {};

    memory_map_add(&map, 0, 1000 * PAGE_SIZE);
    for (uint64_t page = 1; page < 1000; page += 2)
        memory_map_remove(&map, page * PAGE_SIZE, 1);
    assert_int_equal(map.count, MEMORY_MAP_RANGES);
    for (uint64_t page = 1; page < 1000; page += 2)
        assert_int_equal(ranges_holding(&map, page * PAGE_SIZE), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_is_there_once_if_the_last_range_to_touch_it_added_it_whole),
        cmocka_unit_test(memory_beyond_the_direct_map_is_left_out),
        cmocka_unit_test(a_full_map_still_removes_what_it_must),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
