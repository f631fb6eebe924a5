/* Counts: across switches, forks and exits, in groups, and when counters are short. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "kernel/counter/machine_fake.h"

static struct bp_measurement measurement;

/* Event n happens n + 1 times for each unit of work. */
static void fill_events(struct bp_event *events, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        events[i] = machine_event(i + 1, 0);
}

static void start(struct bp_measurement *started, struct bp_settings settings)
{
    struct bp_event events[BP_MAX_EVENTS];

    fill_events(events, settings.event_count);
    assert_int_equal(bp_open(started, &machine.system, &settings, events), BP_OK);
    bp_start(started);
}

static struct bp_settings following(const struct bp_task *task, uint32_t flags, uint32_t events)
{
    return (struct bp_settings){
        .flags = flags, .event_count = events, .tid_count = 1, .ids = {task->id.tid}};
}

static struct bp_tally total_of(const struct bp_measurement *read, unsigned event)
{
    struct bp_tally totals[BP_MAX_EVENTS];

    bp_read(read, totals);
    return totals[event];
}

static void run_on(unsigned cpu, struct bp_task *task, uint64_t work)
{
    bp_switch(machine_cpu(cpu), task);
    machine_run(cpu, work);
    bp_switch(machine_cpu(cpu), NULL);
}

static void a_task_is_counted_on_every_cpu_and_nobody_else(void **state)
{
    (void)state;
    struct bp_task *task = machine_fork(NULL, false);
    struct bp_task *other = machine_fork(NULL, false);

    start(&measurement, following(task, 0, 2));
    run_on(0, task, 100);
    run_on(0, other, 5000);
    run_on(3, task, UINT64_C(1) << 50);
    machine_run(3, 7000);
    assert_int_equal(total_of(&measurement, 1).count, 2 * (100 + (UINT64_C(1) << 50)));
    assert_int_equal(total_of(&measurement, 1).enabled, 100 + (UINT64_C(1) << 50));
}

static void switching_programs_no_counter(void **state)
{
    (void)state;
    struct bp_task *task = machine_fork(NULL, false);

    start(&measurement, following(task, BP_INHERIT, 4));

    struct bp_task *child = machine_fork(task, false);

    for (unsigned i = 0; i < 10; i++)
        run_on(0, i % 2 ? child : task, 10);
    assert_int_equal(machine.starts, 4);
}

static void totals_outlive_tasks_that_exit_before_their_children(void **state)
{
    (void)state;
    struct bp_task *root = machine_fork(NULL, false);
    struct bp_measurement alone;

    start(&measurement, following(root, BP_INHERIT, 1));
    start(&alone, following(root, 0, 1));

    struct bp_task *child = machine_fork(root, false);
    struct bp_task *grandchild = machine_fork(child, true);

    run_on(0, root, 1);
    bp_task_exit(machine_cpu(0), root, 0);
    run_on(1, child, 20);
    bp_task_exit(machine_cpu(1), child, 0);
    run_on(2, grandchild, 300);
    assert_int_equal(total_of(&measurement, 0).count, 321);
    assert_int_equal(total_of(&alone, 0).count, 1);
}

static void a_process_means_all_its_threads_but_not_its_children(void **state)
{
    (void)state;
    struct bp_task *main_thread = machine_fork(NULL, false);
    struct bp_task *early = machine_fork(main_thread, true);

    start(&measurement, (struct bp_settings){.event_count = 1, .pid_count = 1, .ids = {1}});
    run_on(0, main_thread, 1);
    run_on(1, early, 20);
    run_on(2, machine_fork(early, true), 300);
    run_on(3, machine_fork(early, false), 4000);
    assert_int_equal(total_of(&measurement, 0).count, 321);
}

static void chosen_cpus_count_whatever_runs_there(void **state)
{
    (void)state;
    start(&measurement, (struct bp_settings){.event_count = 1, .cpus = {1 << 1 | 1 << 2}});
    machine_run(0, 1);
    machine_run(1, 20);
    run_on(2, machine_fork(NULL, false), 300);
    bp_stop(&measurement);
    machine_run(1, 4000);
    assert_int_equal(total_of(&measurement, 0).count, 320);
}

static void nine_events_share_six_counters_evenly(void **state)
{
    (void)state;
    start(&measurement, (struct bp_settings){.event_count = 9});
    machine_run_ticks(0, 30);
    for (unsigned event = 0; event < 9; event++) {
        const struct bp_tally total = total_of(&measurement, event);

        assert_int_equal(total.enabled, 30 * MACHINE_TICK);
        assert_int_equal(total.running, 20 * MACHINE_TICK);
        assert_int_equal(total.count, total.running * (event + 1));
    }
}

static void a_group_runs_whole_or_not_at_all(void **state)
{
    (void)state;
    const struct bp_settings settings = {.event_count = 8};
    struct bp_event events[8];

    fill_events(events, 8);
    for (unsigned i = 0; i < 8; i++)
        events[i].flags |= i % 4 ? BP_EVENT_GROUPED : 0;
    assert_int_equal(bp_open(&measurement, &machine.system, &settings, events), BP_OK);
    bp_start(&measurement);
    machine_run_ticks(0, 10);
    for (unsigned event = 0; event < 8; event++)
        assert_int_equal(total_of(&measurement, event).running, 5 * MACHINE_TICK);
}

static void expect_refusal(struct bp_settings settings, const struct bp_event *events,
                           enum bp_status status, uint32_t culprit)
{
    struct bp_measurement refused;

    assert_int_equal(bp_open(&refused, &machine.system, &settings, events), status);
    assert_int_equal(refused.culprit, culprit);
    assert_int_equal(machine.system.open, measurement.events);
}

static void a_refusal_names_its_cause_and_disturbs_nothing(void **state)
{
    (void)state;
    struct bp_task *task = machine_fork(NULL, false);
    struct bp_event events[BP_MAX_EVENTS];

    start(&measurement, following(task, 0, 1));
    bp_switch(machine_cpu(0), task);
    machine_run(0, 10);

    fill_events(events, BP_MAX_EVENTS);
    expect_refusal((struct bp_settings){.event_count = 64}, events, BP_TOO_MANY, 0);
    expect_refusal((struct bp_settings){.event_count = 1, .cpus = {1 << 5}}, events, BP_NO_CPU, 5);
    expect_refusal((struct bp_settings){.event_count = 1, .pid_count = 2, .ids = {1, 77}}, events,
                   BP_NO_TASK, 77);
    for (unsigned i = 2; i < 8; i++)
        events[i].flags |= BP_EVENT_GROUPED;
    expect_refusal((struct bp_settings){.event_count = 8}, events, BP_GROUP_TOO_BIG, 1);
    events[1].type = BP_TYPE_IBS_OP;
    expect_refusal((struct bp_settings){.event_count = 2}, events, BP_UNSUPPORTED, 1);
    events[0].period = 1000;
    expect_refusal((struct bp_settings){.event_count = 1}, events, BP_INVALID, 0);

    machine_run(0, 200);
    assert_int_equal(task->events, measurement.events);
    assert_int_equal(total_of(&measurement, 0).count, 210);
}

static void software_events_count_beside_an_event_that_is_left_out(void **state)
{
    (void)state;
    const uint16_t both = BP_EVENT_USER | BP_EVENT_KERNEL;
    const struct bp_event events[] = {
        {BP_TYPE_SOFTWARE, both, 0, BP_TASK_CLOCK},
        {BP_TYPE_SOFTWARE, both, 0, BP_CONTEXT_SWITCHES},
        {BP_TYPE_SOFTWARE, both, 0, BP_CPU_MIGRATIONS},
        {BP_TYPE_SOFTWARE, BP_EVENT_USER, 0, BP_PAGE_FAULTS},
        {BP_TYPE_SOFTWARE, both, 0, BP_MAJOR_FAULTS},
        {BP_TYPE_IBS_OP, both | BP_EVENT_OPTIONAL},
    };
    const uint64_t expected[] = {60, 4, 2, 1, 1, 0};
    struct bp_task *task = machine_fork(NULL, false);
    const struct bp_settings settings = following(task, 0, G_N_ELEMENTS(events));

    assert_int_equal(bp_open(&measurement, &machine.system, &settings, events), BP_OK);
    assert_int_equal(measurement.unsupported, 1 << 5);
    bp_start(&measurement);
    run_on(0, task, 10);
    run_on(0, task, 20);
    run_on(1, task, 30);
    bp_switch(machine_cpu(0), task);
    bp_page_fault(machine_cpu(0), &(struct bp_frame){.kernel = false}, 0, false);
    bp_page_fault(machine_cpu(0), &(struct bp_frame){.kernel = true}, 0, true);
    bp_switch(machine_cpu(0), NULL);
    bp_page_fault(machine_cpu(0), &(struct bp_frame){.kernel = false}, 0, true);
    for (unsigned event = 0; event < G_N_ELEMENTS(events); event++)
        assert_int_equal(total_of(&measurement, event).count, expected[event]);
}

static void a_task_starts_stops_and_reads_its_own_counters(void **state)
{
    (void)state;
    struct bp_task *task = machine_fork(NULL, false);
    struct bp_tally tally;

    bp_switch(machine_cpu(0), task);
    start(&measurement, following(task, BP_PAUSED, 1));
    machine_run(0, 1);
    bp_task_resume(machine_cpu(0), &measurement);
    machine_run(0, 20);
    bp_task_pause(machine_cpu(0), &measurement);
    machine_run(0, 300);
    bp_task_read(machine_cpu(0), &measurement, &tally);
    assert_int_equal(tally.count, 20);
}

/* What the random test believes, kept by plain arithmetic beside the core. */
struct belief {
    struct bp_measurement measurement;
    bool open;
    bool followed[MACHINE_TASKS];
    uint64_t work;
};

enum {
    BELIEFS = 3
};

static int cpu_running(const struct bp_task *task)
{
    for (int cpu = 0; cpu < MACHINE_CPUS; cpu++) {
        if (machine.cpus[cpu].task == task)
            return cpu;
    }
    return -1;
}

static void toggle(struct belief *belief, const struct bp_task *task, GRand *random)
{
    if (belief->open) {
        bp_close(&belief->measurement);
        belief->open = false;
        return;
    }
    *belief = (struct belief){.open = true};
    belief->followed[task - machine.tasks] = true;
    start(&belief->measurement,
          following(task, g_rand_boolean(random) ? BP_INHERIT : 0, g_rand_int_range(random, 1, 5)));
}

static void fork_believed(struct belief *beliefs, const struct bp_task *parent, bool thread)
{
    const ptrdiff_t child = machine_fork(parent, thread) - machine.tasks;

    for (struct belief *belief = beliefs; belief < beliefs + BELIEFS; belief++)
        belief->followed[child] = belief->followed[parent - machine.tasks] &&
                                  (belief->measurement.settings.flags & BP_INHERIT);
}

static void work_believed(struct belief *beliefs, unsigned cpu)
{
    const struct bp_task *task = machine.cpus[cpu].task;

    machine_run_ticks(cpu, 1);
    for (struct belief *belief = beliefs; task && belief < beliefs + BELIEFS; belief++)
        belief->work += belief->followed[task - machine.tasks] ? MACHINE_TICK : 0;
}

static void take_random_step(struct belief *beliefs, GRand *random)
{
    const unsigned cpu = g_rand_int_range(random, 0, MACHINE_CPUS);
    struct bp_task *task = &machine.tasks[g_rand_int_range(random, 0, (int)machine.task_count)];
    const int step = task->exited ? 0 : g_rand_int_range(random, 0, 20);
    const int home = cpu_running(task);

    if (step < 8) {
        work_believed(beliefs, cpu);
    } else if (step < 15) {
        bp_switch(machine_cpu(cpu), home < 0 ? task : NULL);
    } else if (step < 17) {
        fork_believed(beliefs, task, g_rand_boolean(random));
    } else if (step < 19) {
        toggle(&beliefs[g_rand_int_range(random, 0, BELIEFS)], task, random);
    } else if (task != machine.tasks) {
        bp_task_exit(machine_cpu(MAX(home, 0)), task, 0);
        if (home >= 0)
            bp_switch(machine_cpu(home), NULL);
    }
}

static void any_order_of_open_fork_switch_exit_and_read_keeps_the_sums(void **state)
{
    for (guint32 seed = 0; seed < 50; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct belief beliefs[BELIEFS] = {0};

        machine_fork(NULL, false);
        for (unsigned step = 0; step < 500; step++) {
            const struct belief *belief = &beliefs[g_rand_int_range(random, 0, BELIEFS)];

            take_random_step(beliefs, random);
            for (unsigned i = 0; belief->open && i < belief->measurement.settings.event_count;
                 i++) {
                const struct bp_tally total = total_of(&belief->measurement, i);

                assert_int_equal(total.enabled, belief->work);
                assert_int_equal(total.count, total.running * (i + 1));
            }
        }
        machine_halt(state);
        machine_boot(state);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_task_is_counted_on_every_cpu_and_nobody_else),
        MACHINE_TEST(switching_programs_no_counter),
        MACHINE_TEST(totals_outlive_tasks_that_exit_before_their_children),
        MACHINE_TEST(a_process_means_all_its_threads_but_not_its_children),
        MACHINE_TEST(chosen_cpus_count_whatever_runs_there),
        MACHINE_TEST(nine_events_share_six_counters_evenly),
        MACHINE_TEST(a_group_runs_whole_or_not_at_all),
        MACHINE_TEST(a_refusal_names_its_cause_and_disturbs_nothing),
        MACHINE_TEST(software_events_count_beside_an_event_that_is_left_out),
        MACHINE_TEST(a_task_starts_stops_and_reads_its_own_counters),
        MACHINE_TEST(any_order_of_open_fork_switch_exit_and_read_keeps_the_sums),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
