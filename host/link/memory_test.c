/* The memory link against the target's own encoder, over a shared file. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "host/base/error.h"
#include "host/link/link.h"
#include "kernel/counter/buffer.h"

enum {
    FILE_SIZE = 1 << 20,
    AREA_OFFSET = 5 * BP_AREA_ALIGNMENT,
    AREA_SIZE = BP_AREA_SIZE(1, BP_RING_MIN),
    BLOCKS = BP_RING_MIN / BP_BLOCK_MIN,
};

struct bench {
    int fd;
    uint8_t *ram;
    struct bp_control *control;
    struct bp_buffer buffer;
    struct link *link;
    GString *taken; /* the last digit of each block's sequence number */
};

static struct bp_control *boot(struct bench *bench, size_t offset, uint64_t boot_id, uint32_t flags)
{
    struct bp_control *control = (struct bp_control *)(bench->ram + offset);

    assert_true(bp_control_init(control, AREA_SIZE, &(struct bp_target){.clock_hz = 1, .cpus = 1},
                                boot_id));
    bp_control_assign(control, &(struct bp_settings){.flags = flags, .event_count = 1},
                      &(struct bp_event){});
    bp_buffer_reset(&bench->buffer, control, 0, 1, nullptr);
    control->state.phase = BP_PHASE_OPEN;
    return control;
}

static int set_up(void **state)
{
    struct bench *bench = g_new0(struct bench, 1);

    bench->fd = memfd_create("ram", 0);
    assert_int_equal(ftruncate(bench->fd, FILE_SIZE), 0);
    bench->ram = mmap(nullptr, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, bench->fd, 0);
    bench->control = boot(bench, AREA_OFFSET, 2, 0);
    bench->taken = g_string_new(nullptr);
    *state = bench;
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    g_clear_pointer(&bench->link, link_close);
    g_string_free(bench->taken, true);
    munmap(bench->ram, FILE_SIZE);
    close(bench->fd);
    g_free(bench);
    return 0;
}

static bool connect(struct bench *bench, enum link_access access, struct bp_control *control,
                    GError **error)
{
    g_autofree char *name = g_strdup_printf("mem:/proc/self/fd/%d", bench->fd);

    g_clear_pointer(&bench->link, link_close);
    bench->link = link_open(name, access, error);
    assert_non_null(bench->link);
    return bench->link->type->read_control(bench->link, control, error);
}

static bool note_block(void *taken, const struct bp_block *block, GError **error)
{
    (void)error;
    g_string_append_printf(taken, "%u", block->sequence % 10);
    return true;
}

static const char *take(struct bench *bench, enum link_blocks which)
{
    const struct block_sink sink = {note_block, g_string_truncate(bench->taken, 0)};

    assert_true(bench->link->type->take_blocks(bench->link, which, &sink, nullptr));
    return bench->taken->str;
}

static void seal(struct bench *bench, unsigned blocks)
{
    while (blocks-- > 0)
        bp_buffer_flush(&bench->buffer, 2);
}

static void each_block_comes_once_and_is_then_freed(void **state)
{
    struct bench *bench = *state;
    struct bp_control control;

    assert_true(connect(bench, LINK_CONTROL, &control, nullptr));
    seal(bench, 2);
    assert_string_equal(take(bench, LINK_SEALED), "01");
    assert_string_equal(take(bench, LINK_SEALED), "");
    seal(bench, 2);
    assert_string_equal(take(bench, LINK_ALL), "234");
    assert_int_equal(bench->buffer.ring->tail, 4);
}

static void looking_gives_the_last_lap_of_the_latest_boot_and_frees_nothing(void **state)
{
    struct bench *bench = *state;
    struct bp_control control;

    boot(bench, FILE_SIZE / 4, 1, 0);
    boot(bench, FILE_SIZE / 2, 3, BP_OVERWRITE);
    seal(bench, BLOCKS + 3);
    assert_true(connect(bench, LINK_LOOK, &control, nullptr));
    assert_int_equal(control.boot_id, 3);
    assert_string_equal(take(bench, LINK_ALL), "4567");
    assert_int_equal(bench->buffer.ring->tail, 0);
}

static void a_reboot_or_a_cut_file_loses_the_target(void **state)
{
    struct bench *bench = *state;
    struct bp_control control;

    for (int cut = 0; cut <= 1; cut++) {
        g_autoptr(GError) error = nullptr;

        assert_true(connect(bench, LINK_CONTROL, &control, nullptr));
        if (cut)
            assert_int_equal(ftruncate(bench->fd, 1), 0);
        else
            boot(bench, AREA_OFFSET, 3, 0);
        assert_false(bench->link->type->read_control(bench->link, &control, &error));
        assert_int_equal(error->code, STATUS_TARGET_LOST);
        assert_string_equal(take(bench, LINK_ALL), "");
    }
}

/* A read outside the file ends the test with a signal. */
static void no_flipped_bit_leads_outside_the_memory(void **state)
{
    struct bench *bench = *state;
    const struct {
        uint8_t *start;
        size_t size;
    } parts[] = {
        {(uint8_t *)bench->control, offsetof(struct bp_control, settings.flush)},
        {(uint8_t *)bench->buffer.ring, sizeof(struct bp_ring) + sizeof(struct bp_block)},
    };
    unsigned refusals = 0;

    seal(bench, 2);
    for (size_t part = 0; part < G_N_ELEMENTS(parts); part++) {
        for (size_t bit = 0; bit < parts[part].size * 8; bit++) {
            struct bp_control control;

            parts[part].start[bit / 8] ^= 1U << bit % 8;
            if (connect(bench, LINK_LOOK, &control, nullptr))
                assert_true(strlen(take(bench, LINK_ALL)) <= BLOCKS);
            else
                refusals++;
            parts[part].start[bit / 8] ^= 1U << bit % 8;
        }
    }
    assert_true(refusals > BP_SIGNATURE_SIZE * 8);
}

#define BENCH_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BENCH_TEST(each_block_comes_once_and_is_then_freed),
        BENCH_TEST(looking_gives_the_last_lap_of_the_latest_boot_and_frees_nothing),
        BENCH_TEST(a_reboot_or_a_cut_file_loses_the_target),
        BENCH_TEST(no_flipped_bit_leads_outside_the_memory),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
