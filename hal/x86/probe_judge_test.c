/* Verdicts on faults that the virtual PMU cannot be made to have, and text from a wild report. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>
#include <glib.h>

#include "hal/x86/probe.h"

static struct bp_probe probe;

static void make_sound(void)
{
    probe = (struct bp_probe){
        .caps = {.vendor = BP_X86_AMD, .counters = 2, .counter_bits = 48, .ibs = 0x5},
        .slots = 0x3,
        .counters = {{0, 48, 20000, 0, 1}, {0, 48, 20000, 0, 1}},
        .ibs[BP_IBS_OP] = {32, 32, 32, 32, 2048},
    };
}

static void append(void *text, char character)
{
    g_string_append_c(text, character);
}

static char *text_of_probe(void)
{
    GString *text = g_string_new(NULL);

    bp_probe_write(&probe, &(struct bp_printer){append, text});
    return g_string_free(text, false);
}

static void each_bad_measurement_fails_by_name(void **state)
{
    const struct {
        uint32_t *field;
        uint32_t value;
        const char *line;
    } rows[] = {
        {&probe.counters[1].width, 40, "counter 1  FAILED  is not as wide as promised: 40 bits"},
        {&probe.counters[1].count, 19000, "counter 1  FAILED  counts too few"},
        {&probe.counters[1].count, 40000, "counter 1  FAILED  counts too many"},
        {&probe.counters[1].filtered, 20000, "counter 1  FAILED  ignores the mode filter"},
        {&probe.counters[1].nmis, 0, "counter 1  FAILED  raises no NMI"},
        {&probe.ibs[BP_IBS_OP].interrupts, 31, "ibs_op     FAILED  takes a sample, and raises no"},
        {&probe.ibs[BP_IBS_OP].samples, 0, "ibs_op     FAILED  takes no samples\n"},
        {&probe.ibs[BP_IBS_OP].rounds, 3, "ibs_op     FAILED  samples at a rate far from"},
        {&probe.ibs[BP_IBS_OP].in_loop, 8, "ibs_op     FAILED  gives addresses of code that"},
        {&probe.ibs[BP_IBS_OP].consistent, 8, "ibs_op     FAILED  gives wrong fields"},
        {&probe.ibs_finding, BP_FOUND_IBS_UNUSABLE, "ibs_op     FAILED  has no interrupt"},
        {&probe.pmu.findings, BP_FOUND_DEAD_COUNTER, "FAILED: a counter of another CPU"},
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        make_sound();
        assert_int_equal(bp_probe_judge(&probe).verdict, BP_VERDICT_WORKS);
        *rows[i].field = rows[i].value;

        g_autofree char *text = text_of_probe();

        assert_int_equal(bp_probe_judge(&probe).verdict, BP_VERDICT_BROKEN);
        assert_non_null(strstr(text, rows[i].line));
    }
}

static void any_report_prints_as_plain_text(void **state)
{
    (void)state;
    for (int byte = 0; byte <= UINT8_MAX; byte++) {
        memset(&probe, byte, sizeof probe);

        g_autofree char *text = text_of_probe();

        for (const char *at = text; *at; at++)
            assert_true(g_ascii_isprint(*at) || *at == '\n');
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_bad_measurement_fails_by_name),
        cmocka_unit_test(any_report_prints_as_plain_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
