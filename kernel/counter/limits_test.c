/* The core's rows of docs/limits.md that the reference kernel cannot reach, from both sides. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "kernel/counter/machine_fake.h"

static enum bp_status init_with(uint32_t cpus, const struct bp_port *port)
{
    static _Alignas(BP_AREA_ALIGNMENT) uint8_t area[BP_AREA_SIZE(257, 4096)];
    static struct bp_system system;
    const struct bp_setup setup = {
        .port = port, .area = area, .area_size = sizeof area, .cpus = cpus, .clock_hz = MACHINE_HZ};

    return bp_init(&system, &setup);
}

static void the_257th_cpu_is_refused_though_there_is_room(void **state)
{
    (void)state;
    assert_int_equal(init_with(256, machine.system.port), BP_OK);
    assert_int_not_equal(init_with(257, machine.system.port), BP_OK);
    assert_int_not_equal(init_with(0, machine.system.port), BP_OK);
}

static void what_the_port_lacks_is_refused(void **state)
{
    const struct bp_settings settings = {BP_STREAM | BP_CHAINS, 1};
    const struct bp_event event = machine_event(1, 1000);
    struct bp_measurement measurement;

    (void)state;
    assert_int_equal(init_with(1, NULL), BP_OK);
    assert_int_equal(init_with(2, NULL), BP_INVALID);
    assert_int_equal(bp_open(&measurement, &machine.system, &settings, &event), BP_UNSUPPORTED);
    assert_int_equal(measurement.culprit, BP_LACKS_CHAINS);
}

/* Of one byte, in the blocks that were taken. */
static size_t longest_run_of(char byte)
{
    size_t longest = 0;

    for (guint i = 0; i < machine.blocks->len; i++) {
        gsize size;
        const char *block = g_bytes_get_data(machine.blocks->pdata[i], &size);

        for (size_t at = 0, run = 0; at < size; at++) {
            run = block[at] == byte ? run + 1 : 0;
            longest = MAX(longest, run);
        }
    }
    return longest;
}

static void long_names_paths_and_build_ids_are_cut(void **state)
{
    static struct bp_measurement measurement;
    const struct bp_settings settings = {.flags = BP_STREAM, .event_count = 1};
    const struct bp_event event = machine_event(1, 1000);
    g_autofree char *name = g_strnfill(5000, 'n');
    g_autofree char *path = g_strnfill(5000, 'p');
    g_autofree char *id = g_strnfill(5000, 'i');
    const struct bp_map map = {.length = 1, .build_id = {id, strlen(id)}, .path = path};
    struct bp_task *task = machine_fork(NULL, false);

    (void)state;
    assert_int_equal(bp_open(&measurement, &machine.system, &settings, &event), BP_OK);
    bp_start(&measurement);
    bp_task_comm(machine_cpu(0), task, name, BP_COMM_RENAMED);
    bp_task_map(machine_cpu(0), task, &map);
    bp_stop(&measurement);
    machine_drain(true);
    assert_int_equal(longest_run_of('n'), 63);
    assert_int_equal(longest_run_of('p'), 255);
    assert_int_equal(longest_run_of('i'), 32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MACHINE_TEST(the_257th_cpu_is_refused_though_there_is_room),
        MACHINE_TEST(what_the_port_lacks_is_refused),
        MACHINE_TEST(long_names_paths_and_build_ids_are_cut),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
