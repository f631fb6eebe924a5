/* Baselines: what is written reads back, and nothing damaged reads at all. */
#include "host/check/baseline.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* As release 0.1.0 writes it. Every later one must read it whole. */
#define HEAD "bareperf-baseline = 1\n\n[sort]\n"
#define BODY                                                 \
    "setting arguments = -n=5 'a b'\n"                       \
    "total cpu/event=0xc0/ = 18446744073709551615\n"         \
    "total cycles = 900 modelled\n"                          \
    "region instructions # a = b = 7\n"                      \
    "function instructions <[T] as Ord>::operator= = 30 4\n" \
    "\nend\n"

static GTree *parse(const char *text, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    return baseline_parse(lines, "b", error);
}

static void version_1_reads_whole_and_writes_the_same(void **state)
{
    g_autoptr(GTree) baseline = parse(HEAD BODY, nullptr);
    const struct figures *sort = g_tree_lookup(baseline, "sort");
    const struct counted *function = figures_find(
        sort, (struct figure_key){FIGURE_FUNCTION, "instructions", "<[T] as Ord>::operator="});
    g_autofree char *text = baseline_text(baseline);

    (void)state;
    assert_int_equal(function->count, 30);
    assert_int_equal(function->own, 4);
    assert_string_equal(figures_setting(sort, "arguments"), "-n=5 'a b'");
    assert_true(g_str_has_suffix(text, HEAD BODY));
}

static void no_prefix_of_a_baseline_reads(void **state)
{
    (void)state;
    for (size_t size = 0; size < strlen(HEAD BODY) - strlen("\n"); size++) {
        g_autofree char *prefix = g_strndup(HEAD BODY, size);

        assert_null(parse(prefix, nullptr));
    }
}

static void damage_is_refused_by_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"[sort]\nend", "b:1: this is no baseline"},
        {"bareperf-baseline = 2\nend", "b:1: its format is 2"},
        {"bareperf-baseline = 1\ntotal a = 1\nend", "b:2: 'total' has no place"},
        {HEAD "<<<<<<< HEAD\nend", "b:4: a merge has left a conflict"},
        {HEAD "total a = -1\nend", "b:4: '-1' is not a count"},
        {HEAD "total a = 18446744073709551616\nend", "b:4: '18446744073709551616' is not"},
        {HEAD "total a = 1 000\nend", "b:4: '000' follows"},
        {HEAD "function a f = 1\nend", "b:4: '' is not a count"},
        {HEAD "function a = 1 1\nend", "b:4: this function has the wrong"},
        {HEAD "total a = 1\ntotal a = 2\nend", "b:5: this total stands here a second"},
        {HEAD "[sort]\nend", "b:4: [sort] stands here a second"},
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = nullptr;

        assert_null(parse(cases[i][0], &error));
        if (!g_str_has_prefix(error->message, cases[i][1]))
            fail_msg("%s", error->message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_reads_whole_and_writes_the_same),
        cmocka_unit_test(no_prefix_of_a_baseline_reads),
        cmocka_unit_test(damage_is_refused_by_its_line),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
