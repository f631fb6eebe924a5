/* The timer PMU, with a board that notes how it is paced. */
#include "hal/x86/timer.h"

#include "hal/x86/core_fake.h"

static uint64_t paced;
static unsigned pacings;
static struct bp_x86_timer timer;

static void pace(uint64_t ticks)
{
    paced = ticks;
    pacings++;
}

static struct bp_event cpu_clock(uint32_t frequency, uint64_t period)
{
    return (struct bp_event){BP_TYPE_SOFTWARE, BOTH_MODES, frequency, BP_CPU_CLOCK, period};
}

static int boot_with_no_pmu(void **state)
{
    (void)state;
    fake_x86_reset(&fake_zen1);
    fake_x86.ignores_writes = true;
    boot_as_is(fake_x86.apic);
    timer = (struct bp_x86_timer){.pace = pace};
    pacings = 0;
    bp_x86_add_timer(&core.cpu, &timer);
    return 0;
}

static void only_sampled_clocks_go_to_the_timer(void **state)
{
    (void)state;
    assert_true(report()->findings & BP_FOUND_TIMER_SAMPLING);
    assert_null(offer(cpu_clock(0, 0)));
    assert_null(offer((struct bp_event){BP_TYPE_SOFTWARE, BOTH_MODES, 0, BP_PAGE_FAULTS, 1}));
    start(cpu_clock(4000, 1));
    assert_int_equal(paced, FAKE_CLOCK_HZ / 4000);
}

static void a_timer_that_runs_fast_takes_no_more_samples(void **state)
{
    (void)state;
    start(cpu_clock(0, 1000));
    for (int i = 0; i < 100; i++) {
        fake_x86.tsc += 900;
        assert_true(nmi());
    }
    assert_int_equal(core.samples, 90);
    assert_int_equal(core.events_told, 90000);
}

static void the_timer_runs_until_its_last_user_stops(void **state)
{
    (void)state;
    struct bp_counter *counter = start(cpu_clock(0, 1000));
    timer.users++; /* another CPU */
    stop(counter);
    assert_true(nmi());
    counter = start(cpu_clock(0, 1000));
    assert_int_equal(pacings, 1);
    timer.users--;
    stop(counter);
    assert_int_equal(paced, 0);
    assert_int_equal(report()->findings & BP_FOUND_LATE_NMI, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(only_sampled_clocks_go_to_the_timer, boot_with_no_pmu),
        cmocka_unit_test_setup(a_timer_that_runs_fast_takes_no_more_samples, boot_with_no_pmu),
        cmocka_unit_test_setup(the_timer_runs_until_its_last_user_stops, boot_with_no_pmu),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
