/* The arithmetic of stat, from records to results. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "host/stat/ledger.h"
#include "host/stat/regions.h"

enum {
    MILLISECOND = 1000000
};

struct bench {
    struct run *run;
    struct ledger *ledger;
    struct regions *regions;
    struct results *results;
};

static int set_up(void **state)
{
    struct bench *bench = g_new(struct bench, 1);

    bench->run = run_new();
    bench->run->machine.cpus = 2;
    run_add_event(bench->run, "instructions", &(struct bp_event){.config = BP_INSTRUCTIONS});
    bench->ledger = ledger_new(bench->run);
    bench->regions = regions_new(1);
    bench->results = results_new(bench->run, true);
    *state = bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    results_free(bench->results);
    regions_free(bench->regions);
    ledger_free(bench->ledger);
    run_free(bench->run);
    g_free(bench);
    return 0;
}

static struct record reading(enum bp_counts_kind kind, uint32_t cpu, uint64_t serial,
                             uint64_t count)
{
    return (struct record){
        .kind = RECORD_COUNTS,
        .cpu = cpu,
        .time = serial * MILLISECOND,
        .task = {5, 5},
        .counts = {kind, serial, 0, 1, {{count, count, count}}},
    };
}

static void take(struct bench *bench, struct record record)
{
    ledger_take(bench->ledger, &record, "task");
    regions_take(bench->regions, &record);
}

/* A nullptr name ends a region. */
static void mark(struct bench *bench, const char *name, uint64_t count)
{
    struct record record =
        reading(name ? BP_COUNTS_REGION_BEGIN : BP_COUNTS_REGION_END, 0, BP_MARK_USER, count);

    record.counts.name = (struct bp_bytes){name, name ? strlen(name) : 0};
    take(bench, record);
}

static const struct section *section_at(const struct bench *bench, guint index)
{
    assert_true(index < bench->results->sections->len);
    return bench->results->sections->pdata[index];
}

static uint64_t count_at(const struct bench *bench, guint index)
{
    return (uint64_t)section_at(bench, index)->figures[0].count.value;
}

static void scaling_does_not_overflow(void **state)
{
    (void)state;
    assert_int_equal(counts_scaled(&(struct event_counts){1ULL << 61, 3ULL << 50, 1ULL << 50}),
                     3ULL << 61);
    assert_int_equal(counts_scaled(&(struct event_counts){UINT64_MAX, 2, 1}), UINT64_MAX);
    assert_int_equal(counts_scaled(&(struct event_counts){7, 9, 0}), 7);
}

static void the_spread_is_the_standard_error_of_the_mean(void **state)
{
    struct mean mean = {};

    (void)state;
    mean_add(&mean, 90);
    mean_add(&mean, 110);
    assert_int_equal((uint64_t)mean.value, 100);
    assert_float_equal(mean_spread(&mean), 0.1, 1e-6);
}

static void a_second_reading_inflates_no_sum(void **state)
{
    struct bench *bench = *state;

    take(bench, reading(BP_COUNTS_PROGRESS, 0, 0, 10));
    take(bench, reading(BP_COUNTS_PROGRESS, 1, 0, 200));
    take(bench, reading(BP_COUNTS_FINAL, 0, 0, 30));
    ledger_report(bench->ledger, SCOPE_ALL, bench->results);
    assert_int_equal(count_at(bench, 0), 230);
}

static void an_interval_waits_for_every_cpu(void **state)
{
    struct bench *bench = *state;
    const struct record same = reading(BP_COUNTS_INTERVAL, 1, 1, 200);
    const struct record next = reading(BP_COUNTS_INTERVAL, 0, 2, 40);

    take(bench, reading(BP_COUNTS_START, 0, 0, 0));
    take(bench, reading(BP_COUNTS_INTERVAL, 0, 1, 10));
    take(bench, reading(BP_COUNTS_PROGRESS, 0, 1, 11));
    assert_false(ledger_interval_is_due(bench->ledger, &same));
    take(bench, same);
    assert_true(ledger_interval_is_due(bench->ledger, &next));
    assert_int_equal(ledger_report_interval(bench->ledger, SCOPE_ALL, false, bench->results),
                     MILLISECOND);
    assert_int_equal(count_at(bench, 0), 210);
    take(bench, next);
    ledger_report_interval(bench->ledger, SCOPE_CPU, true, bench->results);
    assert_int_equal(count_at(bench, 1), 30);
    assert_int_equal(section_at(bench, 2)->figures[0].count.runs, 0);
}

static void regions_lose_the_cost_of_their_own_marks_and_of_those_inside(void **state)
{
    struct bench *bench = *state;

    /* From one mark to the next is 10, and an interrupt spoils the first try. */
    for (uint64_t interrupt = 1; interrupt <= 2; interrupt++) {
        mark(bench, "", 0);
        mark(bench, "", 10);
        mark(bench, nullptr, interrupt == 1 ? 520 : 20);
        mark(bench, nullptr, interrupt == 1 ? 530 : 30);
    }
    mark(bench, "outer", 1000);
    mark(bench, "inner", 1000 + 10 + 50);
    mark(bench, "inner", 1060 + 10 + 3);
    mark(bench, nullptr, 1073 + 10 + 4);
    mark(bench, nullptr, 1087 + 10);
    mark(bench, nullptr, 1097 + 10);
    regions_report(bench->regions, bench->run, bench->results);
    assert_int_equal(count_at(bench, 0), 50 + 3 + 4);
    assert_int_equal(count_at(bench, 1), 3 + 4);
    assert_int_equal((uint64_t)section_at(bench, 1)->calls.value, 2);
    assert_int_equal(regions_unended(bench->regions), 0);
}

static void a_region_across_a_loss_is_left_out(void **state)
{
    struct bench *bench = *state;

    mark(bench, "broken", 0);
    take(bench, (struct record){.kind = RECORD_LOSS, .loss.other_records = 1});
    mark(bench, nullptr, 99);
    regions_report(bench->regions, bench->run, bench->results);
    assert_int_equal(section_at(bench, 0)->figures[0].count.runs, 0);
    assert_int_equal(regions_unended(bench->regions), 1);
}

#define BENCH_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scaling_does_not_overflow),
        cmocka_unit_test(the_spread_is_the_standard_error_of_the_mean),
        BENCH_TEST(a_second_reading_inflates_no_sum),
        BENCH_TEST(an_interval_waits_for_every_cpu),
        BENCH_TEST(regions_lose_the_cost_of_their_own_marks_and_of_those_inside),
        BENCH_TEST(a_region_across_a_loss_is_left_out),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
