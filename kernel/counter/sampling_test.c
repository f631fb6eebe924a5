/* What the core writes into the buffers: samples, their weights, loss, side-band and counts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <zlib.h>

#include <cmocka.h>

#include "kernel/counter/machine_fake.h"
#include "kernel/counter/records_fake.h"

static struct bp_measurement measurement;

static void start(struct bp_settings settings, struct bp_event event)
{
    settings.flags |= BP_STREAM;
    settings.event_count = 1;
    assert_int_equal(bp_open(&measurement, &machine.system, &settings, &event), BP_OK);
    bp_start(&measurement);
}

static struct summary finish(void)
{
    bp_stop(&measurement);
    do
        machine_drain(false);
    while (!bp_catch_up(&machine.system));
    assert_int_equal(machine.system.control->state.phase, BP_PHASE_FINISHED);
    machine_drain(true);
    return machine_summary();
}

static struct bp_event at_rate(uint64_t weight, uint32_t frequency, uint64_t first_period)
{
    struct bp_event event = machine_event(weight, first_period);

    event.frequency = frequency;
    return event;
}

static void a_fixed_period_is_exact(void **state)
{
    (void)state;
    start((struct bp_settings){0}, machine_event(3, 1000));
    machine_run_ticks(2, 5);

    const struct summary got = finish();

    assert_int_equal(got.records[RECORD_SAMPLE], 3 * 5 * MACHINE_TICK / 1000);
    assert_int_equal(got.least_weight, 1000);
    assert_int_equal(got.most_weight, 1000);
}

static void weights_add_up_when_the_period_is_shorter_than_the_skid(void **state)
{
    (void)state;
    start((struct bp_settings){0}, machine_event(50, 7));
    machine_run(0, 1000);
    assert_in_range(finish().weight, 50 * 1000 - 7, 50 * 1000);
}

static void a_clock_for_one_mode_is_not_charged_with_the_other(void **state)
{
    const unsigned ticks = 40;

    (void)state;
    start((struct bp_settings){0}, (struct bp_event){.type = BP_TYPE_SOFTWARE,
                                                     .config = BP_CPU_CLOCK,
                                                     .flags = BP_EVENT_KERNEL,
                                                     .period = MACHINE_TICK});
    for (unsigned tick = 1; tick <= ticks; tick++) {
        machine_run(0, MACHINE_TICK);
        bp_tick(machine_cpu(0), &(struct bp_frame){.pc = MACHINE_USER_PC, .kernel = tick % 4 == 0});
    }
    assert_int_equal(finish().weight, ticks / 4 * MACHINE_TICK);
}

static void tasks_shorter_than_the_period_get_their_share(void **state)
{
    (void)state;
    const struct bp_task *root = machine_fork(NULL, false);

    start((struct bp_settings){.flags = BP_INHERIT, .pid_count = 1, .ids = {1}},
          machine_event(1, 1000));
    for (unsigned i = 0; i < 400; i++) {
        struct bp_task *child = machine_fork(root, false);

        bp_switch(machine_cpu(0), child);
        machine_run(0, 100);
        bp_task_exit(machine_cpu(0), child, 0);
        bp_switch(machine_cpu(0), NULL);
        machine_run(0, 5000);
    }

    const struct summary got = finish();

    assert_int_equal(got.records[RECORD_SAMPLE], 40);
    assert_int_equal(got.records[RECORD_FORK], 400);
    assert_int_equal(got.records[RECORD_EXIT], 400);
    assert_int_equal(got.records[RECORD_COMM], 1);
    assert_int_equal(got.records[RECORD_MMAP], 1);
}

static void a_frequency_is_reached_from_a_bad_first_guess(void **state)
{
    const uint64_t first_periods[] = {1, 1000000000};

    for (size_t i = 0; i < G_N_ELEMENTS(first_periods); i++) {
        start((struct bp_settings){0}, at_rate(2, 4000, first_periods[i]));
        machine_run_ticks(0, 1000);

        const struct summary got = finish();

        assert_in_range(got.records[RECORD_SAMPLE], 3750, 4250);
        assert_in_range(got.weight, got.final_count * 0.99, got.final_count * 1.01);
        assert_int_equal(got.records[RECORD_THROTTLE], 0);
        machine_halt(state);
        machine_boot(state);
    }
}

/* Page faults in one mode, `gap` ticks of the clock apart, among the timer's interrupts. */
static void fault(bool kernel, unsigned count, uint64_t gap, uint64_t *clock)
{
    const struct bp_frame frame = {.pc = MACHINE_USER_PC, .kernel = kernel};

    for (unsigned i = 0; i < count; i++) {
        machine_run(0, gap);
        for (*clock += gap; *clock >= MACHINE_TICK; *clock -= MACHINE_TICK)
            bp_tick(machine_cpu(0), &frame);
        bp_page_fault(machine_cpu(0), &frame, 0, false);
    }
}

static void what_follows_a_burst_is_not_charged_for_it(void **state)
{
    static const struct {
        unsigned burst; /* faults of the user, on average; then the kernel has a few */
        uint64_t burst_gap;
        unsigned few;
        uint64_t few_gap;
    } rows[] = {{1000, 500, 30, 200000}, {300, 1000, 10, 900000}, {600, 100, 20, 3000000}};

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(1);
        struct bp_event event = at_rate(BP_PAGE_FAULTS, 4000, 1);
        const unsigned rounds = 1000;
        uint64_t clock = 0;

        event.type = BP_TYPE_SOFTWARE;
        start((struct bp_settings){0}, event);
        for (unsigned round = 0; round < rounds; round++) {
            fault(false, rows[i].burst * g_rand_double_range(random, 0.5, 1.5), rows[i].burst_gap,
                  &clock);
            fault(true, rows[i].few, rows[i].few_gap, &clock);
        }

        const struct summary got = finish();

        assert_in_range(got.kernel_weight, rounds * rows[i].few * 0.85,
                        rounds * rows[i].few * 1.15);
        assert_in_range(got.weight, got.final_count * 0.96, got.final_count * 1.04);
        machine_halt(state);
        machine_boot(state);
    }
}

static void a_frequency_is_kept_while_interrupts_are_off(void **state)
{
    (void)state;
    start((struct bp_settings){0}, at_rate(1, 4000, MACHINE_HZ / 4000));
    machine_run_ticks(0, 100);
    machine_run(0, UINT64_C(400) * MACHINE_TICK);
    assert_in_range(finish().records[RECORD_SAMPLE], 1950, 2050);
}

static void sampling_is_throttled_only_past_half_of_the_time(void **state)
{
    static const struct {
        uint64_t nmi_cost;
        uint64_t throttle;
    } rows[] = {{900, 0}, {1100, 1}, {7000, 3}};

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        machine.nmi_cost = rows[i].nmi_cost;
        start((struct bp_settings){0}, machine_event(1, 1000));
        machine_run_ticks(0, 10);

        const struct summary got = finish();

        assert_int_equal(got.last_throttle, rows[i].throttle);
        assert_in_range(got.weight, got.final_count - 8000, got.final_count);
        machine_halt(state);
        machine_boot(state);
    }
}

static void most_samples_of_a_short_run_are_in_sealed_blocks(void **state)
{
    (void)state;
    start((struct bp_settings){.flush = 256 * MACHINE_TICK}, machine_event(1, MACHINE_TICK));
    for (unsigned ticks = 20; ticks <= 400; ticks += 20) {
        machine_run_ticks(0, 20);
        assert_in_range(machine_summary().records[RECORD_SAMPLE], MAX(ticks * 3 / 4, 17) - 17,
                        ticks);
    }
}

static void kept_and_lost_samples_add_up_to_those_taken(void **state)
{
    (void)state;
    machine.reader_keeps_up = false;
    start((struct bp_settings){.ring_size = BP_RING_MIN}, machine_event(1, 1000));
    for (unsigned round = 0; round < 5; round++) {
        machine_run_ticks(round % 2, 3);
        machine_drain(false);
    }
    machine_run_ticks(0, 3);

    const struct summary got = finish();

    assert_true(got.lost_samples > 0);
    assert_int_equal(got.taken, 18000);
    assert_int_equal(got.records[RECORD_SAMPLE] + got.lost_samples, 18000);
}

static void a_task_table_larger_than_the_ring_is_restated_after_a_loss(void **state)
{
    (void)state;
    const struct bp_task *root = machine_fork(NULL, false);

    machine.reader_keeps_up = false;
    start((struct bp_settings){.ring_size = BP_RING_MIN}, machine_event(1, 1000));
    while (machine.task_count < MACHINE_TASKS)
        machine_fork(root, false);
    assert_true(bp_is_behind(&machine.system));
    while (!bp_catch_up(&machine.system))
        machine_drain(false);

    const struct summary got = finish();

    assert_true(got.lost_task_records > 0);
    assert_int_equal(got.records[RECORD_FORK] + got.lost_task_records, MACHINE_TASKS - 1);
    assert_int_equal(got.restated_tasks, 1 + MACHINE_TASKS);
}

static void an_nmi_inside_the_core_is_served_as_it_leaves(void **state)
{
    (void)state;
    start((struct bp_settings){0}, machine_event(1, 1000));
    machine.nmi_in_next_read = true;
    bp_switch(machine_cpu(0), machine_fork(NULL, false));
    assert_int_equal(finish().kernel_samples, 1);
}

static void a_user_event_never_gives_a_kernel_sample(void **state)
{
    (void)state;
    struct bp_event event = machine_event(1, 1000);

    event.flags = BP_EVENT_USER;
    start((struct bp_settings){0}, event);
    machine.nmi_in_next_read = true;
    bp_switch(machine_cpu(0), machine_fork(NULL, false));
    machine_run(0, 1);

    const struct summary got = finish();

    assert_int_equal(got.kernel_samples, 0);
    assert_int_equal(got.records[RECORD_SAMPLE], 1);
}

static void payloads_stand_alone_or_ride_on_samples(void **state)
{
    (void)state;
    static const uint8_t bytes[BP_PAYLOAD_MAX + 1];

    start((struct bp_settings){.ring_size = BP_RING_MIN}, machine_event(1, 1000));
    bp_switch(machine_cpu(0), machine_fork(NULL, false));

    struct bp_cpu *cpu = machine_cpu(0);

    assert_int_equal(bp_emit(cpu, 1, (struct bp_bytes){bytes, BP_PAYLOAD_MAX}), BP_OK);
    assert_int_equal(bp_emit(cpu, 1, (struct bp_bytes){bytes, sizeof bytes}), BP_INVALID);
    assert_int_equal(bp_label_samples(cpu, 2, (struct bp_bytes){bytes, BP_LABEL_MAX}), BP_OK);
    machine_run(0, 3000);
    assert_int_equal(bp_label_samples(cpu, 2, (struct bp_bytes){NULL, 0}), BP_OK);
    machine_run(0, 4000);

    const struct summary got = finish();

    assert_int_equal(got.records[RECORD_CUSTOM], 1);
    assert_int_equal(got.labelled_samples, 3);
}

static void intervals_threads_and_regions_are_reported(void **state)
{
    (void)state;
    struct bp_task *task = machine_fork(NULL, false);

    start((struct bp_settings){.flags = BP_PER_THREAD, .interval = 4 * MACHINE_TICK},
          machine_event(2, 0));
    bp_switch(machine_cpu(0), task);
    machine_run_ticks(0, 9);
    bp_region_begin(machine_cpu(0), BP_MARK_KERNEL, "part");
    machine_run(0, 50);
    bp_region_end(machine_cpu(0), BP_MARK_KERNEL);

    const struct summary got = finish();

    assert_int_equal(got.counts[BP_COUNTS_INTERVAL], 2);
    assert_int_equal(got.last_count[BP_COUNTS_INTERVAL], 2 * 8 * MACHINE_TICK);
    assert_int_equal(got.last_count[BP_COUNTS_REGION_END] - got.last_count[BP_COUNTS_REGION_BEGIN],
                     100);
    assert_int_equal(got.last_count[BP_COUNTS_TASK], 2 * 9 * MACHINE_TICK + 100);
}

/* Takes the blocks from the console's text, with GLib's base64 and zlib's CRC. */
static void read_console(void)
{
    g_auto(GStrv) lines = g_strsplit(machine.console->str, "\n", -1);
    g_autoptr(GByteArray) object = g_byte_array_new();
    char object_kind = 0;

    for (char **line = lines; **line; line++) {
        const char kind = (*line)[strlen(BP_TEXT_PREFIX)];
        gsize size;
        g_autofree guchar *bytes = g_base64_decode(*line + strlen(BP_TEXT_PREFIX "K "), &size);

        if (kind != BP_TEXT_CRC) {
            object_kind = kind == BP_TEXT_MORE ? object_kind : kind;
            g_byte_array_append(object, bytes, (guint)size);
            continue;
        }
        assert_memory_equal(bytes, &(uint32_t){crc32(0, object->data, object->len)}, 4);
        if (object_kind == BP_TEXT_BLOCK)
            g_ptr_array_add(machine.blocks, g_bytes_new(object->data, object->len));
        g_byte_array_set_size(object, 0);
    }
}

static void printed_text_holds_every_block_once(void **state)
{
    (void)state;
    machine.reader_keeps_up = false;
    start((struct bp_settings){.ring_size = BP_RING_MIN}, machine_event(1, 10000));
    for (unsigned round = 0; round < 10; round++) {
        machine_run_ticks(1, 2);
        bp_print_blocks(&machine.system);
    }
    bp_stop(&measurement);
    bp_print_blocks(&machine.system);
    bp_print_blocks(&machine.system);
    read_console();
    assert_int_equal(machine_summary().records[RECORD_SAMPLE], 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(a_fixed_period_is_exact),
        MACHINE_TEST(weights_add_up_when_the_period_is_shorter_than_the_skid),
        MACHINE_TEST(a_clock_for_one_mode_is_not_charged_with_the_other),
        MACHINE_TEST(tasks_shorter_than_the_period_get_their_share),
        MACHINE_TEST(a_frequency_is_reached_from_a_bad_first_guess),
        MACHINE_TEST(what_follows_a_burst_is_not_charged_for_it),
        MACHINE_TEST(a_frequency_is_kept_while_interrupts_are_off),
        MACHINE_TEST(sampling_is_throttled_only_past_half_of_the_time),
        MACHINE_TEST(most_samples_of_a_short_run_are_in_sealed_blocks),
        MACHINE_TEST(kept_and_lost_samples_add_up_to_those_taken),
        MACHINE_TEST(a_task_table_larger_than_the_ring_is_restated_after_a_loss),
        MACHINE_TEST(an_nmi_inside_the_core_is_served_as_it_leaves),
        MACHINE_TEST(a_user_event_never_gives_a_kernel_sample),
        MACHINE_TEST(payloads_stand_alone_or_ride_on_samples),
        MACHINE_TEST(intervals_threads_and_regions_are_reported),
        MACHINE_TEST(printed_text_holds_every_block_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
