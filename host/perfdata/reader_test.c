/* The reader under the sanitizers: every cut, and every byte spoiled, of one small file. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <zstd.h>

#include "host/perfdata/builder.h"
#include "host/perfdata/fields.h"
#include "host/perfdata/reader.h"

enum {
    SAMPLES = 4,
    DEPTH = 3,
    FILE_SIZE_MAX = 4096,
};

struct file {
    uint8_t bytes[FILE_SIZE_MAX];
    size_t size;
    struct perfdata_header header;
};

static void put_sample(struct perfdata_builder *builder, uint64_t time)
{
    /* The id, pc, task, time, address, CPU and period; a chain; and raw data of one register. */
    const uint64_t words[] = {perfdata_id_of_event(1),
                              0x1000,
                              7,
                              time,
                              0,
                              0,
                              100,
                              DEPTH + 1,
                              PERF_CONTEXT_USER,
                              0x1000,
                              0x1100,
                              0x1200,
                              sizeof(uint32_t) + sizeof(uint64_t),
                              1};

    perfdata_put(builder, words, sizeof words);
    perfdata_end_record(builder, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, nullptr);
}

static struct file make_file(void)
{
    struct file file = {};
    struct run *run = run_new();
    struct perfdata_builder builder;
    FILE *stream = tmpfile();

    run->settings.flags = BP_CHAINS;
    run_add_event(run, "cycles", &(struct bp_event){BP_TYPE_HARDWARE});
    run_add_event(run, "ibs_op//", &(struct bp_event){BP_TYPE_IBS_OP});
    perfdata_builder_begin(&builder, stream, run);
    perfdata_put(&builder, &(struct perfdata_mmap){7, 0, 0x1000, 0x1000},
                 sizeof(struct perfdata_mmap));
    perfdata_put_text(&builder, bytes_of("[vdso]"));
    perfdata_end_record(&builder, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, &(struct record){});
    for (uint64_t time = SAMPLES; time; time--)
        put_sample(&builder, time);
    perfdata_builder_finish(&builder);
    assert_int_equal(fseek(stream, 0, SEEK_SET), 0);
    file.size = fread(file.bytes, 1, sizeof file.bytes, stream);
    file.header = builder.header;
    fclose(stream);
    perfdata_builder_clear(&builder);
    run_free(run);
    return file;
}

struct reading {
    bool opened;
    bool complete;
    unsigned samples;
    unsigned frames;
    uint64_t time;
    bool ordered;
};

static void count_sample(void *context, const struct sample *sample)
{
    struct reading *reading = context;

    reading->samples++;
    reading->frames += sample->frame_count;
    reading->ordered &= sample->record->time > reading->time;
    reading->time = sample->record->time;
}

static struct reading read_bytes(uint8_t *bytes, size_t size)
{
    struct reading reading = {.ordered = true};
    struct input *input = g_new(struct input, 1);

    *input = (struct input){"test", fmemopen(bytes, size, "r"), &perfdata_format,
                            .images = images_new(nullptr, nullptr)};
    fseek(input->file, INPUT_MAGIC_SIZE, SEEK_SET);
    reading.opened = perfdata_format.open(input, nullptr);
    if (reading.opened) {
        assert_true(
            input_read(input, &(struct sink){&reading, count_sample, .chains = true}, nullptr));
        reading.complete = totals_complete(stream_totals(input->stream));
    }
    input_close(input);
    return reading;
}

/* The data becomes one zstd stream, in records of `piece` bytes. The features are dropped. */
static struct file compressed(struct file file, size_t piece)
{
    uint8_t packed[FILE_SIZE_MAX];
    struct perfdata_section *data = &file.header.data;
    const size_t size =
        ZSTD_compress(packed, sizeof packed, file.bytes + data->offset, data->size, 1);

    file.size = data->offset;
    for (size_t done = 0; done < size; done += piece) {
        const size_t part = MIN(piece, size - done);
        const struct perf_event_header header = {PERFDATA_RECORD_COMPRESSED, 0,
                                                 sizeof header + part};

        memcpy(file.bytes + file.size, &header, sizeof header);
        memcpy(file.bytes + file.size + sizeof header, packed + done, part);
        file.size += header.size;
    }
    data->size = file.size - data->offset;
    file.header.features[0] = 0;
    memcpy(file.bytes, &file.header, sizeof file.header);
    return file;
}

static void assert_whole(struct file file)
{
    const struct reading reading = read_bytes(file.bytes, file.size);

    assert_true(reading.complete && reading.ordered);
    assert_int_equal(reading.samples, SAMPLES);
    assert_int_equal(reading.frames, SAMPLES * DEPTH);
}

static void a_compressed_stream_may_be_cut_into_records_anywhere(void **state)
{
    (void)state;
    assert_whole(make_file());
    for (size_t piece = 1; piece < 64; piece += 3)
        assert_whole(compressed(make_file(), piece));
}

static void every_cut_is_noticed_and_keeps_the_samples_before_it(void **state)
{
    struct file file = make_file();
    const size_t data_end = file.header.data.offset + file.header.data.size;
    const size_t sample_size = 15 * sizeof(uint64_t);

    (void)state;
    for (size_t size = INPUT_MAGIC_SIZE; size < file.size; size++) {
        const struct reading reading = read_bytes(file.bytes, size);
        const size_t missing = size < data_end ? (data_end - size - 1) / sample_size + 1 : 0;

        assert_int_equal(reading.opened, size >= file.header.data.offset);
        assert_false(reading.complete);
        assert_int_equal(reading.samples, SAMPLES - MIN(missing, SAMPLES));
    }
}

static void no_spoiled_byte_leads_outside_the_file(void **state)
{
    struct file files[] = {make_file(), compressed(make_file(), 50)};

    (void)state;
    for (struct file *file = files; file < files + G_N_ELEMENTS(files); file++) {
        for (size_t i = INPUT_MAGIC_SIZE; i < file->size; i++) {
            file->bytes[i] ^= UINT8_MAX;
            assert_in_range(read_bytes(file->bytes, file->size).samples, 0, SAMPLES);
            file->bytes[i] ^= UINT8_MAX;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compressed_stream_may_be_cut_into_records_anywhere),
        cmocka_unit_test(every_cut_is_noticed_and_keeps_the_samples_before_it),
        cmocka_unit_test(no_spoiled_byte_leads_outside_the_file),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
