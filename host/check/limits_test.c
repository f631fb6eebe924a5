/* Limits: their forms, and where their edge is. */
#include "host/check/limits.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint64_t share_of(const char *text)
{
    g_autoptr(GArray) limits = limits_new();

    assert_true(limits_add(limits, text, nullptr));
    return g_array_index(limits, struct limit, 0).share;
}

static void growth_up_to_the_limit_passes_and_one_more_fails(void **state)
{
    (void)state;
    assert_false(limit_is_exceeded(share_of("0.3%"), 1000, 1003));
    assert_true(limit_is_exceeded(share_of("0.3%"), 1000, 1004));
    assert_true(limit_is_exceeded(share_of("0%"), UINT64_MAX - 1, UINT64_MAX));
    assert_false(limit_is_exceeded(share_of("100%"), UINT64_MAX / 2, UINT64_MAX - 1));
    assert_true(limit_is_exceeded(share_of("1000%"), 0, 1));
    assert_false(limit_is_exceeded(share_of("0%"), 5, 4));
}

static void events_and_names_may_hold_the_signs_that_part_them(void **state)
{
    g_autoptr(GArray) limits = limits_new();

    (void)state;
    assert_true(limits_add(limits, " cpu/event=0xc0/ @ a@b::operator% = 2 % ", nullptr));
    assert_string_equal(g_array_index(limits, struct limit, 0).event, "cpu/event=0xc0/");
    assert_string_equal(g_array_index(limits, struct limit, 0).name, "a@b::operator%");
}

static void what_is_no_limit_is_refused(void **state)
{
    static const char *const texts[] = {"",       "%",   "a=",    "a=5",   "a=-1%",    "a=nan%",
                                        "a=inf%", "=1%", "a@=1%", "@f=1%", "a=1%,b=2%"};
    g_autoptr(GArray) limits = limits_new();

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_false(limits_add(limits, texts[i], nullptr));
}

static void an_events_own_limit_outranks_the_general_one(void **state)
{
    g_autoptr(GArray) limits = limits_new();
    uint64_t share;

    (void)state;
    assert_true(limits_add(limits, "a=9%", nullptr) && limits_add(limits, "a=1%", nullptr) &&
                limits_add(limits, "5%", nullptr));
    assert_true(limits_of_total(limits, &(struct counted){{.event = "a"}}, &share));
    assert_int_equal(share, share_of("1%"));
    assert_true(limits_of_total(limits, &(struct counted){{.event = "b"}}, &share));
    assert_int_equal(share, share_of("5%"));
    assert_false(
        limits_of_total(limits, &(struct counted){{.event = "b"}, .modelled = true}, &share));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(growth_up_to_the_limit_passes_and_one_more_fails),
        cmocka_unit_test(events_and_names_may_hold_the_signs_that_part_them),
        cmocka_unit_test(what_is_no_limit_is_refused),
        cmocka_unit_test(an_events_own_limit_outranks_the_general_one),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
