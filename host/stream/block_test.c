/* The decoder and the merge: on blocks written out from the format, and against the encoder. */
#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "host/stream/block.h"
#include "host/stream/merge.h"
#include "host/stream/writer_fake.h"

struct fixture {
    struct fake_writer writer;
    struct block_decoder decoder;
    uint8_t *block;
    struct record record;
};

static int set_up(void **state)
{
    struct fixture *fixture = g_new0(struct fixture, 1);

    fake_writer_start(&fixture->writer, 1, BP_RING_MIN);
    *state = fixture;
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;

    fake_writer_clear(&fixture->writer);
    g_free(fixture->block);
    g_free(fixture);
    return 0;
}

/* The block gets exactly its own size, so that ASan sees any read past it. */
static void start(struct fixture *fixture, const uint8_t *records, size_t size)
{
    const struct bp_block header = {.length = (uint16_t)size, .time = 1000};

    fixture->block = g_realloc(fixture->block, sizeof header + size);
    memcpy(fixture->block, &header, sizeof header);
    memcpy(fixture->block + sizeof header, records, size);
    block_decoder_start(&fixture->decoder, fixture->writer.run, fixture->block);
}

static const struct record *next(struct fixture *fixture, enum record_kind kind)
{
    assert_true(block_decode(&fixture->decoder, &fixture->record));
    assert_int_equal(fixture->record.kind, kind);
    return &fixture->record;
}

static void a_plain_sample_inherits_what_the_escape_before_it_stated(void **state)
{
    /* Mode, kernel, task 7/8, period 100; event 1 at +0x80, 5 later; event 1 at -1, 128 later. */
    const uint8_t bytes[] = {0xff, 0x4b, 3, 7, 8, 100, 1, 0x80, 2, 5, 1, 1, 0x80, 1};
    struct fixture *fixture = *state;

    start(fixture, bytes, sizeof bytes);
    assert_int_equal(next(fixture, RECORD_SAMPLE)->sample.pc, 0x80);

    const struct record *record = next(fixture, RECORD_SAMPLE);

    assert_int_equal(record->sample.pc, 0x7f);
    assert_int_equal(record->time, 1133);
    assert_int_equal(record->task.tid, 8);
    assert_int_equal(record->sample.period, 100);
    assert_true(record->sample.kernel);
    assert_false(block_decode(&fixture->decoder, &fixture->record));
    assert_false(fixture->decoder.broken);
}

static void unknown_parts_and_records_are_stepped_over_and_counted(void **state)
{
    const uint8_t bytes[] = {
        0xff, 0x80, 0x88, 0x40, 3, 9, 0xaa, 0xbb,          /* alone, of kind bit 20, 9 later */
        0xff, 0x88, 0x80, 0x40, 3, 1, 2,    0xcc, 0, 2, 1, /* a task and bit 20, on a sample */
    };
    struct fixture *fixture = *state;

    start(fixture, bytes, sizeof bytes);
    assert_int_equal(next(fixture, RECORD_SAMPLE)->time, 1010);
    assert_int_equal(fixture->record.task.tid, 2);
    assert_int_equal(fixture->decoder.unknown_parts, 2);
}

static void a_sample_of_an_event_that_the_run_lacks_ends_the_block(void **state)
{
    const uint8_t bytes[] = {0, 2, 1, FAKE_WRITER_EVENTS, 2, 1, 0, 2, 1};
    struct fixture *fixture = *state;

    start(fixture, bytes, sizeof bytes);
    next(fixture, RECORD_SAMPLE);
    assert_false(block_decode(&fixture->decoder, &fixture->record));
    assert_true(fixture->decoder.broken);
}

static void random_bytes_never_read_outside_the_block(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct fixture *fixture = *state;
    uint8_t bytes[64];

    for (int round = 0; round < 50000; round++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)(g_rand_int(random) >> g_rand_int_range(random, 22, 32));
        bytes[0] = BP_ESCAPE;
        start(fixture, bytes, (size_t)g_rand_int_range(random, 1, sizeof bytes));
        while (block_decode(&fixture->decoder, &fixture->record))
            assert_true(fixture->decoder.cursor.at <= fixture->decoder.cursor.end);
    }
}

/* Both sides write down each record in words, and the two accounts must agree. */
struct trial {
    GRand *random;
    struct fake_writer writer;
    GString *written;
    GString *read;
    uint64_t time;
    uint64_t lost_samples;
    uint64_t lost_records;
};

static uint64_t any_number(struct trial *trial)
{
    const uint64_t high = g_rand_int(trial->random);

    return (high << 32 | g_rand_int(trial->random)) >> g_rand_int_range(trial->random, 0, 64);
}

static void write_down(GString *text, uint64_t number)
{
    g_string_append_printf(text, "%" G_GINT64_MODIFIER "x ", number);
}

static void make_chain(struct trial *trial, struct bp_chain *chain, GString *text)
{
    for (int contexts = g_rand_int_range(trial->random, 1, 4); contexts > 0; contexts--) {
        const uint64_t pc = g_rand_boolean(trial->random) ? chain->pc : any_number(trial);

        assert_true(bp_chain_enter(chain, pc, true));
        bp_chain_add_word(chain, BP_CONTEXT_WORD1, pc + 5);
        write_down(text, pc);
        write_down(text, pc + 5);
        for (int frames = g_rand_int_range(trial->random, 0, 8); frames > 0; frames--) {
            const uint64_t address = pc ^ any_number(trial);

            assert_true(bp_chain_add_return(chain, address));
            write_down(text, address);
        }
    }
}

static bool write_sample(struct trial *trial, struct bp_buffer *buffer, struct bp_task_id task,
                         GString *text)
{
    const uint32_t parts = BP_MASK_CHAIN | BP_MASK_IBS_OP | BP_MASK_ADDRESS | BP_MASK_CUSTOM;
    const struct bp_ibs_sample ibs = {.count = 3, .registers = {0, 1, any_number(trial)}};
    const struct bp_label label = {(uint32_t)any_number(trial), 2, {0xff, 0xff}};
    uint8_t bytes[BP_CHAIN_MAX];
    struct bp_chain chain;
    struct bp_sample sample = {trial->time, .task = task, .chain = &chain, .ibs = &ibs,
                               .label = &label};

    sample.pc = any_number(trial);
    sample.period = any_number(trial) % 3;
    sample.event = any_number(trial) % FAKE_WRITER_EVENTS;
    sample.kernel = g_rand_boolean(trial->random);
    sample.parts = any_number(trial) & parts;
    sample.address = any_number(trial);
    write_down(text, sample.pc);
    write_down(text, sample.period << 8 | sample.event << 1 | sample.kernel);
    write_down(text, sample.parts & BP_MASK_ADDRESS ? sample.address : 0);
    write_down(text, sample.parts & BP_MASK_IBS_OP ? ibs.registers[2] : 0);
    write_down(text, sample.parts & BP_MASK_CUSTOM ? label.tag : 0);
    bp_chain_reset(&chain, bytes, bp_buffer_chain_size(buffer), sample.pc);
    if (sample.parts & BP_MASK_CHAIN)
        make_chain(trial, &chain, text);
    return bp_buffer_sample(buffer, &sample);
}

static void write_something(struct trial *trial, uint32_t cpu)
{
    struct bp_buffer *buffer = &trial->writer.buffers[cpu];
    const struct bp_task_id task = {1, (uint32_t)any_number(trial) % 3};
    const uint64_t numbers[] = {any_number(trial), 1, any_number(trial)};
    const struct bp_record map = {trial->time, task,    BP_MASK_MMAP,         3,
                                  2,           numbers, {{"id", 2}, {"a", 1}}};
    const bool is_sample = g_rand_int_range(trial->random, 0, 8) != 0;
    g_autoptr(GString) text = g_string_new("\n");

    write_down(text, trial->time << 8 | cpu << 4 | task.tid);
    if (!is_sample)
        write_down(text, numbers[0] ^ numbers[2]);
    if (is_sample ? write_sample(trial, buffer, task, text)
                  : bp_buffer_record(buffer, &map, BP_RANK_RESERVED))
        g_string_append(trial->written, text->str);
    else
        ++*(is_sample ? &trial->lost_samples : &trial->lost_records);
}

static void read_start(GString *text, const struct record *record)
{
    g_string_append_c(text, '\n');
    write_down(text, record->time << 8 | record->cpu << 4 | record->task.tid);
}

static void read_sample(void *text, const struct sample *named)
{
    const struct sample_record *sample = &named->record->sample;

    read_start(text, named->record);
    write_down(text, sample->pc);
    write_down(text, sample->period << 8 | sample->event << 1 | sample->kernel);
    write_down(text, sample->address);
    write_down(text, sample->ibs[2]);
    write_down(text, sample->payload.tag);
    for (uint32_t i = 0; i < sample->context_count; i++) {
        write_down(text, sample->contexts[i].pc);
        write_down(text, sample->contexts[i].words[1]);
        for (uint32_t j = 0; j < sample->contexts[i].return_count; j++)
            write_down(text, sample->contexts[i].returns[j]);
    }
}

static void read_other(void *text, const struct record *record, const char *comm,
                       const struct place *place)
{
    (void)comm;
    (void)place;
    if (record->kind != RECORD_MMAP)
        return;
    read_start(text, record);
    write_down(text, record->mmap.start ^ record->mmap.offset);
}

static void take_block(void *merge, const void *block, size_t size)
{
    merge_add_block(merge, block, size);
}

/* Returns how many samples were lost. */
static uint64_t run_trial(uint32_t seed)
{
    struct trial trial = {g_rand_new_with_seed(seed), .written = g_string_new(nullptr),
                          .read = g_string_new(nullptr)};
    const int cpus = g_rand_int_range(trial.random, 1, FAKE_WRITER_CPUS + 1);
    const int pace = 1 << g_rand_int_range(trial.random, 1, 10);
    struct images *images = images_new(nullptr, nullptr);

    fake_writer_start(&trial.writer, (uint32_t)cpus, BP_RING_MIN << seed % 4);

    struct stream *stream =
        stream_new(trial.writer.run, images, &(struct sink){trial.read, read_sample, read_other});
    struct merge *merge = merge_new(stream);
    const struct totals *totals = stream_totals(stream);

    for (int step = 0; step < 1500; step++) {
        const uint32_t cpu = (uint32_t)g_rand_int_range(trial.random, 0, cpus);

        trial.time += 1 + any_number(&trial) % 1000;
        write_something(&trial, cpu);
        if (g_rand_int_range(trial.random, 0, 100) == 0)
            bp_buffer_flush(&trial.writer.buffers[cpu], trial.time);
        if (g_rand_int_range(trial.random, 0, pace) == 0)
            fake_writer_pull(&trial.writer, cpu, false, take_block, merge);
    }
    for (int cpu = 0; cpu < cpus; cpu++)
        fake_writer_pull(&trial.writer, (uint32_t)cpu, true, take_block, merge);
    merge_flush(merge);
    assert_true(g_string_equal(trial.read, trial.written));
    assert_int_equal(totals->lost.samples, trial.lost_samples);
    assert_int_equal(totals->lost.task_records, trial.lost_records);
    assert_int_equal(totals->bad_records + totals->late_records + totals->lost.blocks, 0);
    merge_free(merge);
    stream_free(stream);
    images_free(images);
    fake_writer_clear(&trial.writer);
    g_string_free(trial.written, true);
    g_string_free(trial.read, true);
    g_rand_free(trial.random);
    return trial.lost_samples;
}

static void any_records_come_back_in_time_order_for_any_ring_and_pace(void **state)
{
    int lossy = 0;

    (void)state;
    for (uint32_t seed = 0; seed < 40; seed++)
        lossy += run_trial(seed) != 0;
    assert_in_range(lossy, 1, 39);
}

static void a_silent_cpu_does_not_hold_everything_back(void **state)
{
    enum {
        BLOCKS = 10000,
        SAMPLES = 1352
    }; /* of three zero bytes each: 41 MB in all */
    struct fixture *fixture = *state;
    struct images *images = images_new(nullptr, nullptr);
    g_autofree struct bp_block *block = g_malloc0(BP_BLOCK_MAX);

    fixture->writer.run->machine.cpus = 2;

    struct stream *stream = stream_new(fixture->writer.run, images, nullptr);
    struct merge *merge = merge_new(stream);

    for (uint32_t i = 0; i < BLOCKS; i++) {
        *block = (struct bp_block){i, 0, 3 * SAMPLES, .time = i + 1, .end_time = i + 2};
        merge_add_block(merge, block, BP_BLOCK_MAX);
    }
    assert_in_range(stream_totals(stream)->samples, 1000 * SAMPLES, (BLOCKS - 1000) * SAMPLES);
    merge_free(merge);
    stream_free(stream);
    images_free(images);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_plain_sample_inherits_what_the_escape_before_it_stated),
        TEST(unknown_parts_and_records_are_stepped_over_and_counted),
        TEST(a_sample_of_an_event_that_the_run_lacks_ends_the_block),
        TEST(random_bytes_never_read_outside_the_block),
        TEST(any_records_come_back_in_time_order_for_any_ring_and_pace),
        TEST(a_silent_cpu_does_not_hold_everything_back),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
