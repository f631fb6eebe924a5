/* What each of the kernel's records means to the stream. */
#include "host/perfdata/deliver.h"

static void push(struct perfdata_delivery *delivery, const struct record *record)
{
    if (record->time >= delivery->time)
        delivery->time = record->time;
    else if (record->time)
        delivery->totals->late_records++;
    stream_push(delivery->stream, record);
}

/* When a group's leader samples for all, each member's weight is how far its count has moved. */
static void push_for_group(struct perfdata_delivery *delivery, struct perfdata_counts counts)
{
    struct sample_record *const sample = &delivery->sample.sample;
    uint64_t value;
    uint64_t id;

    while (perfdata_next_count(&counts, &value, &id)) {
        struct perfdata_counter *const counter = perfdata_counter(delivery->description, id);

        if (!counter || value == counter->last_value)
            continue;
        sample->event = counter->event;
        sample->period = value > counter->last_value ? value - counter->last_value : value;
        counter->last_value = value;
        push(delivery, &delivery->sample);
    }
}

static void deliver_sample(struct perfdata_delivery *delivery, const uint8_t *raw)
{
    struct sample_record *const sample = &delivery->sample.sample;
    struct perfdata_sample_parts parts;

    if (!perfdata_decode_sample(delivery->description, raw, &delivery->sample, &parts)) {
        delivery->totals->bad_records++;
        return;
    }
    if (delivery->chains && parts.chain.size)
        perfdata_decode_chain(parts.chain, &delivery->chain, sample);
    else
        sample->parts &= ~BP_MASK_CHAIN;

    const uint64_t format = perfdata_event(delivery->description, sample->event)->attr.read_format;

    if (parts.counts.size && format & PERF_FORMAT_ID)
        push_for_group(delivery, perfdata_counts_of(parts.counts, format));
    else
        push(delivery, &delivery->sample);
}

static void deliver_map(struct perfdata_delivery *delivery, struct perf_event_header header,
                        struct fields *fields, struct record record)
{
    struct perfdata_mmap map;
    struct perfdata_mmap2 more = {};

    fields_copy(fields, &map, sizeof map);
    if (header.type == PERF_RECORD_MMAP2)
        fields_copy(fields, &more, sizeof more);

    const struct bp_bytes name = fields_text(fields, fields->left);
    const unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

    if (fields->failed || mode == PERF_RECORD_MISC_GUEST_KERNEL)
        return;

    g_autofree char *path = g_strndup(name.data, name.size);
    const bool is_linux = mode == PERF_RECORD_MISC_KERNEL && perfdata_is_kernel(path);
    g_autofree char *module =
        mode == PERF_RECORD_MISC_KERNEL ? perfdata_module_name(path) : nullptr;

    record.kind = RECORD_MMAP;
    record.task = (struct bp_task_id){map.pid, map.tid};
    record.mmap = (struct mmap_record){
        .start = map.start,
        .length = map.length,
        .offset = map.offset,
        .build_id =
            perfdata_build_id(delivery->description, is_linux ? PERFDATA_KERNEL_NAME : path),
        .path = bytes_of(module ? module : path),
    };
    if (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
        record.mmap.build_id =
            (struct bp_bytes){more.build_id, MIN(more.build_id_size, sizeof more.build_id)};
    if (mode == PERF_RECORD_MISC_KERNEL)
        record.task.pid = BP_KERNEL_PID;
    if (is_linux)
        perfdata_place_kernel(&delivery->kernel, path, &record.mmap);
    else if (module)
        perfdata_place_module(&delivery->kernel, &record.mmap);
    push(delivery, &record);
}

/* Returns whether the stream has a use for it. */
static bool decode_other(const struct perfdata_delivery *delivery, struct perf_event_header header,
                         struct fields *fields, struct record *record)
{
    struct perfdata_task task;

    switch (header.type) {
    case PERF_RECORD_COMM:
        record->kind = RECORD_COMM;
        fields_copy(fields, &record->task, sizeof record->task);
        record->comm.cause =
            header.misc & PERF_RECORD_MISC_COMM_EXEC ? BP_COMM_EXEC : BP_COMM_RENAMED;
        record->comm.name = fields_text(fields, fields->left);
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        fields_copy(fields, &task, sizeof task);
        record->kind = header.type == PERF_RECORD_FORK ? RECORD_FORK : RECORD_EXIT;
        record->task = (struct bp_task_id){task.pid, task.tid};
        if (header.type == PERF_RECORD_FORK)
            record->parent = (struct bp_task_id){task.parent_pid, task.parent_tid};
        return true;
    case PERF_RECORD_LOST:
        fields_u64(fields); /* the counter's id */
        record->kind = RECORD_LOSS;
        record->loss.samples = fields_u64(fields);
        return true;
    case PERF_RECORD_LOST_SAMPLES:
        record->kind = RECORD_LOSS;
        record->loss.samples = fields_u64(fields);
        /* One with no time is perf's own summary of the PERF_RECORD_LOST before it. */
        return record->time || !delivery->totals->lost.samples;
    case PERF_RECORD_THROTTLE:
        delivery->totals->throttled++;
        return false;
    default:
        return false;
    }
}

void perfdata_deliver(struct perfdata_delivery *delivery, const uint8_t *raw)
{
    const struct perf_event_header header = perfdata_record_header(raw);

    if (header.type == PERF_RECORD_SAMPLE) {
        deliver_sample(delivery, raw);
        return;
    }

    struct record record;

    memset(&record, 0, sizeof record);

    struct fields fields = perfdata_decode_trailer(delivery->description, raw, &record);

    if (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2)
        deliver_map(delivery, header, &fields, record);
    else if (decode_other(delivery, header, &fields, &record) && !fields.failed)
        push(delivery, &record);
    delivery->totals->bad_records += fields.failed;
}

void perfdata_delivery_init(struct perfdata_delivery *delivery,
                            const struct perfdata_description *description, struct stream *stream,
                            struct images *images)
{
    *delivery = (struct perfdata_delivery){
        .description = description,
        .stream = stream,
        .totals = stream_totals(stream),
        .kernel = {images, description->release},
        .chains = stream_wants_chains(stream),
    };
}
