/* Writes a recording, damages it in every way, and reads it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host/recording/input.h"
#include "host/recording/writer.h"
#include "host/stream/writer_fake.h"

enum {
    FUNCTIONS = 40,
    START = 0x400000,
    MAGIC_AND_VERSION = 12,
};

struct outcome {
    bool opened;
    bool complete;
    uint64_t samples;
    uint64_t named;
};

static int file;
static char *path;

/* As if its ELF file were at hand, which it never is for the reader. */
static struct images *program(void)
{
    const struct segment segment = {START, FUNCTIONS * 16, 0, FUNCTIONS * 16};
    struct images *images = images_new(nullptr, nullptr);
    struct image *image = images_get(images, (struct bp_bytes){"a", 1}, (struct bp_bytes){"id", 2});

    image->segments = g_array_append_val(g_array_new(false, false, sizeof segment), segment);
    for (int i = 0; i < FUNCTIONS; i++) {
        g_autofree char *name = g_strdup_printf("function%d", i);

        image_add_symbol(image, &(struct object_symbol){START + 16 * i, 16, .name = name}, nullptr);
    }
    return images;
}

static void add_block(void *recording, const void *block, size_t size)
{
    assert_true(recording_add_block(recording, block, size, nullptr));
}

static GBytes *record(uint64_t samples, uint64_t flush)
{
    const uint64_t numbers[] = {START, FUNCTIONS * 16, 0};
    const struct bp_record map = {1, {1, 1}, BP_MASK_MMAP, 3, 2, numbers, {{"id", 2}, {"a", 1}}};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct images *images = program();
    struct fake_writer writer;
    char *bytes;
    gsize size;

    assert_int_equal(ftruncate(file, 0), 0);
    assert_int_equal(lseek(file, 0, SEEK_SET), 0);
    fake_writer_start(&writer, 2, 4 * BP_RING_MIN);

    struct recording *recording = recording_create(path, writer.run, images, nullptr, nullptr);

    assert_true(bp_buffer_record(&writer.buffers[0], &map, BP_RANK_RESERVED));
    for (uint64_t i = 0; i < samples; i++) {
        const struct bp_sample sample = {
            2 + i, START + (uint64_t)g_rand_int_range(random, 0, FUNCTIONS * 16), 1, {1, 1}};

        assert_true(bp_buffer_sample(&writer.buffers[i % 2], &sample));
        if (i / 2 % flush == flush - 1)
            bp_buffer_flush(&writer.buffers[i % 2], sample.time);
        fake_writer_pull(&writer, i % 2, i + 2 >= samples, add_block, recording);
    }
    assert_true(recording_finish(recording, nullptr));
    recording_free(recording);
    images_free(images);
    fake_writer_clear(&writer);
    assert_true(g_file_get_contents(path, &bytes, &size, nullptr));
    return g_bytes_new_take(bytes, size);
}

static void check_sample(void *context, const struct sample *sample)
{
    struct outcome *outcome = context;
    const struct symbol *symbol = sample->frames[0].place->symbol;
    const uint64_t pc = sample->record->sample.pc;

    /* Damage may take a name away, and never give a wrong one. */
    if (symbol)
        assert_int_equal(g_ascii_strtoull(symbol->raw_name + strlen("function"), nullptr, 10),
                         (pc - START) / 16);
    outcome->samples++;
    outcome->named += symbol != nullptr;
}

static struct outcome read_file(GError **error)
{
    struct input *input = input_open(&(struct input_choice){path}, nullptr, error);
    struct outcome outcome = {.opened = input != nullptr};

    if (input) {
        assert_true(input_read(input, &(struct sink){&outcome, check_sample}, nullptr));
        outcome.complete = totals_complete(stream_totals(input->stream));
    }
    input_close(input);
    return outcome;
}

static void put_byte(size_t offset, uint8_t byte)
{
    assert_int_equal(pwrite(file, &byte, 1, (off_t)offset), 1);
}

static void a_recording_names_its_samples_with_no_other_file(void **state)
{
    g_autoptr(GBytes) first = record(5000, 1000);
    g_autoptr(GBytes) second = record(5000, 1000);
    const struct outcome outcome = read_file(nullptr);

    (void)state;
    assert_true(outcome.complete);
    assert_int_equal(outcome.named, 5000);
    assert_true(g_bytes_equal(first, second));
}

static void every_prefix_reads_with_names_and_says_that_it_is_cut(void **state)
{
    g_autoptr(GBytes) bytes = record(120, 20);
    uint64_t samples = 120;

    (void)state;
    for (size_t size = g_bytes_get_size(bytes); size-- > 0;) {
        assert_int_equal(ftruncate(file, (off_t)size), 0);

        const struct outcome outcome = read_file(nullptr);

        assert_false(outcome.complete);
        assert_true(outcome.samples <= samples);
        assert_int_equal(outcome.named, outcome.samples);
        /* Only a cut in the description is refused, and its second copy lies between. */
        assert_true(outcome.opened || samples == 0);
        samples = outcome.samples;
    }
}

static void a_cut_at_three_quarters_keeps_seven_tenths(void **state)
{
    g_autoptr(GBytes) bytes = record(50000, 100000);

    (void)state;
    assert_int_equal(ftruncate(file, (off_t)(g_bytes_get_size(bytes) * 3 / 4)), 0);
    assert_in_range(read_file(nullptr).named, 35000, 40000);
}

static void no_single_bit_changes_a_result_silently_or_costs_more_than_its_chunk(void **state)
{
    g_autoptr(GBytes) bytes = record(120, 20);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    gsize size;
    const uint8_t *good = g_bytes_get_data(bytes, &size);

    (void)state;
    for (int round = 0; round < 10000; round++) {
        const size_t offset = (size_t)g_rand_int_range(random, 0, (int)size);

        put_byte(offset, good[offset] ^ 1 << g_rand_int_range(random, 0, 8));

        const struct outcome outcome = read_file(nullptr);

        assert_false(outcome.complete);
        assert_int_equal(outcome.opened, offset >= MAGIC_AND_VERSION);
        assert_true(!outcome.opened || outcome.samples >= 100);
        put_byte(offset, good[offset]);
    }
    assert_true(read_file(nullptr).complete);
}

static void a_newer_version_is_refused_by_name(void **state)
{
    g_autoptr(GError) error = nullptr;

    (void)state;
    g_bytes_unref(record(10, 20));
    put_byte(INPUT_MAGIC_SIZE, 2);
    assert_false(read_file(&error).opened);
    assert_non_null(strstr(error->message, "format version 2"));
}

/* With room for the magic and no more, as on a disk that is all but full. */
static void fail_to_create(const char *name)
{
    struct images *images = images_new(nullptr, nullptr);
    struct run *run = run_new();
    g_autoptr(GError) error = nullptr;
    struct rlimit usual;

    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){MAGIC_AND_VERSION, usual.rlim_max}),
                     0);

    const struct recording *recording = recording_create(name, run, images, nullptr, &error);

    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_null(recording);
    assert_null(strstr(error->message, "still readable"));
    run_free(run);
    images_free(images);
}

static void a_recording_that_cannot_begin_leaves_the_folder_as_it_was(void **state)
{
    g_autofree char *folder = g_dir_make_tmp(nullptr, nullptr);
    g_autofree char *name = g_build_filename(folder, "data", nullptr);
    g_autofree char *kept = nullptr;

    (void)state;
    fail_to_create(name);
    assert_false(g_file_test(name, G_FILE_TEST_EXISTS));
    assert_true(g_file_set_contents(name, "earlier", -1, nullptr));
    fail_to_create(name);
    assert_true(g_file_get_contents(name, &kept, nullptr, nullptr));
    assert_string_equal(kept, "earlier");
    assert_int_equal(unlink(name), 0);
    assert_int_equal(rmdir(folder), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_names_its_samples_with_no_other_file),
        cmocka_unit_test(every_prefix_reads_with_names_and_says_that_it_is_cut),
        cmocka_unit_test(a_cut_at_three_quarters_keeps_seven_tenths),
        cmocka_unit_test(no_single_bit_changes_a_result_silently_or_costs_more_than_its_chunk),
        cmocka_unit_test(a_newer_version_is_refused_by_name),
        cmocka_unit_test(a_recording_that_cannot_begin_leaves_the_folder_as_it_was),
    };

    file = memfd_create("recording", 0);
    path = g_strdup_printf("/proc/self/fd/%d", file);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
