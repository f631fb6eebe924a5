/* Keys keep their ids, bytes and values while a table grows and changes its layout. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/base/intern.h"

enum {
    KEYS = 1000,
    WORDS_MAX = 5,
};

static size_t size_of_key(uint32_t id, uint32_t first_of_other_size)
{
    return sizeof(uint32_t) * (id < first_of_other_size ? 3 : 1 + id % WORDS_MAX);
}

static void fill_and_check(uint32_t first_of_other_size)
{
    struct intern *table = intern_new(sizeof(uint32_t));

    for (uint32_t visit = 0; visit < 2; visit++) {
        for (uint32_t id = 0; id < KEYS; id++) {
            const uint32_t key[WORDS_MAX] = {id, ~id, id, ~id, id};
            const size_t size = size_of_key(id, first_of_other_size);

            assert_int_equal(intern_add(table, key, size), id);
            assert_int_equal(intern_key_size(table, id), size);
            assert_memory_equal(intern_key(table, id), key, size);
            assert_int_equal((uintptr_t)intern_key(table, id) % sizeof(uint64_t), 0);
            assert_int_equal(*(uint32_t *)intern_value(table, id), visit * id);
            *(uint32_t *)intern_value(table, id) = id;
        }
    }
    assert_int_equal(intern_count(table), KEYS);
    intern_free(table);
}

static void a_key_of_another_size_may_come_at_any_time(void **state)
{
    static const uint32_t moments[] = {0, 1, 63, 64, 65, 500, KEYS};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(moments); i++)
        fill_and_check(moments[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_of_another_size_may_come_at_any_time),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
