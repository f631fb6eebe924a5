/* Reads a perf.data file, and passes its records on as soon as no earlier one can follow. */
#include "host/perfdata/reader.h"

#include "hal/amd-ibs/registers.h"
#include "host/base/error.h"
#include "host/perfdata/deliver.h"
#include "host/perfdata/header.h"
#include "host/perfdata/order.h"

/* Past this much, the earliest records go on although the file has not said that they may. */
enum {
    WAITING_BYTES_MAX = 128 << 20,
    WAITING_BYTES_RELIEVED = WAITING_BYTES_MAX / 4 * 3,
};

/*
 * In a round perf empties each CPU's buffer once, so two rounds should settle the order. But a
 * virtual CPU can be stopped between taking a record's time and writing it.
 */
enum {
    ROUNDS_HELD = 4
};

struct reader {
    struct perfdata_description description;
    struct perfdata_order order;
    struct perfdata_source *source;
    FILE *copy;           /* of a file that came through a pipe */
    struct totals damage; /* some is met before there is a stream */
    /* The latest time so far, and as it was at the end of each of the last rounds. */
    uint64_t latest[1 + ROUNDS_HELD];
};

static size_t waiting_bytes(const struct reader *reader)
{
    return perfdata_source_memory(reader->source) + perfdata_order_memory(&reader->order);
}

/* Returns whether it ended a round. */
static bool take(struct reader *reader, const uint8_t *record, struct perfdata_chunk *chunk)
{
    const uint32_t type = perfdata_record_header(record).type;

    if (type < PERFDATA_RECORD_ATTR) {
        const uint64_t time = perfdata_record_time(&reader->description, record);

        reader->latest[0] = MAX(reader->latest[0], time);
        perfdata_order_add(&reader->order, record, time, chunk);
    } else if (type == PERFDATA_RECORD_FINISHED_ROUND) {
        memmove(reader->latest + 1, reader->latest, ROUNDS_HELD * sizeof *reader->latest);
    } else {
        perfdata_add_header_record(&reader->description, record, nullptr);
    }
    return type == PERFDATA_RECORD_FINISHED_ROUND;
}

static bool open_pipe_form(struct reader *reader, FILE *file, GError **error)
{
    struct perfdata_chunk *chunk;
    const uint8_t *record;

    reader->source = perfdata_source_new(file, PERFDATA_UNTIL_END, &reader->damage);
    while ((record = perfdata_source_next(reader->source, &chunk)) &&
           perfdata_record_header(record).type >= PERFDATA_RECORD_ATTR) {
        if (!perfdata_add_header_record(&reader->description, record, error))
            return false;
    }
    if (!perfdata_settle_events(&reader->description, error))
        return false;
    if (record)
        take(reader, record, chunk);
    return true;
}

/* The file form ends in what is needed first. */
static bool copy_from_pipe(struct reader *reader, FILE *pipe, GError **error)
{
    char buffer[BUFSIZ];
    size_t size;

    reader->copy = tmpfile();

    bool copied = reader->copy && !fseek(reader->copy, PERFDATA_PIPE_HEADER_SIZE, SEEK_SET);

    while (copied && (size = fread(buffer, 1, sizeof buffer, pipe)))
        copied = fwrite(buffer, 1, size, reader->copy) == size;
    if (!copied || fflush(reader->copy))
        return refuse(error, "cannot keep a temporary copy: %s (name the file instead)",
                      g_strerror(errno));
    return true;
}

static bool open_file_form(struct reader *reader, FILE *file, GError **error)
{
    uint64_t size;

    if (ftello(file) != PERFDATA_PIPE_HEADER_SIZE) {
        if (!copy_from_pipe(reader, file, error))
            return false;
        file = reader->copy;
    }
    if (!perfdata_read_header(file, &reader->description, &reader->damage, &size, error))
        return false;
    reader->source = perfdata_source_new(file, size, &reader->damage);
    return perfdata_settle_events(&reader->description, error);
}

static bool has_ibs(const struct perfdata_description *description)
{
    for (uint32_t i = 0; i < description->events->len; i++) {
        if (perfdata_event(description, i)->ibs_unit)
            return true;
    }
    return false;
}

/* Only the samples say what this CPU's IBS can do, and the views must know before the first. */
static uint32_t find_ibs_capabilities(struct reader *reader)
{
    struct perfdata_chunk *chunk;
    const uint8_t *raw;

    while (waiting_bytes(reader) < WAITING_BYTES_MAX &&
           (raw = perfdata_source_next(reader->source, &chunk))) {
        struct perfdata_sample_parts parts;
        struct record record;

        take(reader, raw, chunk);
        if (perfdata_record_header(raw).type == PERF_RECORD_SAMPLE &&
            perfdata_decode_sample(&reader->description, raw, &record, &parts) &&
            parts.ibs_capabilities)
            return parts.ibs_capabilities;
    }
    return BP_IBS_CAPS_DEFAULT;
}

static void warn_of_copied_stacks(const struct perfdata_description *description, const char *path)
{
    for (uint32_t i = 0; i < description->events->len; i++) {
        if (perfdata_event(description, i)->attr.sample_type & PERF_SAMPLE_STACK_USER) {
            warning("the user stacks in %s are not unwound (record with --call-graph fp)", path);
            return;
        }
    }
}

static bool open_perfdata(struct input *input, GError **error)
{
    struct reader *const reader = g_new0(struct reader, 1);
    uint64_t header_size = 0;

    input->state = reader;
    input->run = run_new();
    perfdata_description_init(&reader->description, input->run);
    perfdata_order_init(&reader->order, &reader->description);
    if (fread(&header_size, sizeof header_size, 1, input->file) != 1)
        return refuse(error, "cannot read %s: it ends inside its header", input->path);
    if (!(header_size == PERFDATA_PIPE_HEADER_SIZE ? open_pipe_form(reader, input->file, error)
                                                   : open_file_form(reader, input->file, error))) {
        g_prefix_error(error, "cannot read %s: ", input->path);
        return false;
    }
    warn_of_copied_stacks(&reader->description, input->path);
    if (has_ibs(&reader->description))
        input->run->machine.pmu.ibs_capabilities = find_ibs_capabilities(reader);
    return true;
}

static bool release_one(struct reader *reader, struct perfdata_delivery *delivery, uint64_t limit)
{
    const uint8_t *const record = perfdata_order_first(&reader->order, limit);

    if (!record)
        return false;
    perfdata_deliver(delivery, record);
    perfdata_order_drop_first(&reader->order);
    return true;
}

static void release_until(struct reader *reader, struct perfdata_delivery *delivery, uint64_t limit)
{
    while (release_one(reader, delivery, limit))
        continue;
}

static void relieve(struct reader *reader, struct perfdata_delivery *delivery)
{
    while (waiting_bytes(reader) > WAITING_BYTES_RELIEVED &&
           release_one(reader, delivery, UINT64_MAX))
        continue;
}

static bool read_perfdata(struct input *input, GError **error)
{
    struct reader *const reader = input->state;
    struct totals *const totals = stream_totals(input->stream);
    g_autofree struct perfdata_delivery *delivery = g_new(struct perfdata_delivery, 1);
    struct perfdata_chunk *chunk;
    const uint8_t *record;

    (void)error;
    perfdata_delivery_init(delivery, &reader->description, input->stream, input->images);
    while (!stream_stopped(input->stream) &&
           (record = perfdata_source_next(reader->source, &chunk))) {
        input_advance(input, perfdata_source_bytes_read(reader->source));
        if (take(reader, record, chunk))
            release_until(reader, delivery, reader->latest[ROUNDS_HELD]);
        if (waiting_bytes(reader) > WAITING_BYTES_MAX)
            relieve(reader, delivery);
    }
    if (!stream_stopped(input->stream)) {
        input_advance(input, perfdata_source_bytes_read(reader->source));
        release_until(reader, delivery, UINT64_MAX);
    }
    totals->cut = reader->damage.cut;
    totals->bad_records += reader->damage.bad_records;
    totals->damaged_bytes = reader->damage.damaged_bytes;
    totals->damaged_places = reader->damage.damaged_places;
    return true;
}

static void close_perfdata(struct input *input)
{
    struct reader *const reader = input->state;

    perfdata_order_clear(&reader->order);
    g_clear_pointer(&reader->source, perfdata_source_free);
    perfdata_description_clear(&reader->description);
    g_clear_pointer(&reader->copy, fclose);
    g_free(reader);
}

const struct input_format perfdata_format = {
    .name = "perf.data",
    .magic = PERFDATA_MAGIC,
    .open = open_perfdata,
    .read = read_perfdata,
    .close = close_perfdata,
};
