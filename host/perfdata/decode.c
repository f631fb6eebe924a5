/* The fields of samples, and those that trail other records. An event's attr says which exist. */
#include "host/perfdata/decode.h"

constexpr uint64_t WORD = sizeof(uint64_t);
constexpr int BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
constexpr int BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
constexpr int TRAILER_FROM_ID = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
constexpr int TRAILER =
    PERF_SAMPLE_TID | PERF_SAMPLE_TIME | TRAILER_FROM_ID | PERF_SAMPLE_IDENTIFIER;
constexpr int COUNT_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
constexpr int COUNT_EXTRAS = PERF_FORMAT_ID | PERF_FORMAT_LOST;

/* The bytes that the fields with these bits take. Few are set, so this beats a library call. */
static size_t size_of(uint64_t bits)
{
    size_t size = 0;

    for (; bits; bits &= bits - 1)
        size += WORD;
    return size;
}

static uint64_t take_if(struct fields *fields, uint64_t present, uint64_t otherwise)
{
    return present ? fields_u64(fields) : otherwise;
}

static uint64_t word_at(struct fields fields, size_t offset)
{
    fields_bytes(&fields, offset);
    return fields_u64(&fields);
}

/* perf sees to it that the id is at the same place for every event. -1 for an unknown id. */
static inline int event_of(const struct perfdata_description *description, struct fields fields,
                           bool is_sample)
{
    const uint64_t type = perfdata_event(description, 0)->attr.sample_type;
    size_t offset;

    if (description->events->len == 1)
        return 0;
    if (type & PERF_SAMPLE_IDENTIFIER)
        offset = is_sample ? 0 : fields.left - WORD;
    else if (type & PERF_SAMPLE_ID)
        offset =
            is_sample ? size_of(type & BEFORE_ID) : fields.left - size_of(type & TRAILER_FROM_ID);
    else
        return 0;

    const struct perfdata_counter *const counter =
        perfdata_counter(description, word_at(fields, offset));

    if (counter)
        return counter->event;
    return is_sample ? -1 : 0;
}

static struct bp_task_id take_task(struct fields *fields, uint64_t type)
{
    struct bp_task_id task = {};

    if (type & PERF_SAMPLE_TID)
        fields_copy(fields, &task, sizeof task);
    return task;
}

static uint32_t take_cpu(struct fields *fields, uint64_t type)
{
    const uint32_t cpu = take_if(fields, type & PERF_SAMPLE_CPU, RECORD_NO_CPU);

    return cpu < RUN_CPUS_MAX ? cpu : RECORD_NO_CPU;
}

struct fields perfdata_decode_trailer(const struct perfdata_description *description,
                                      const uint8_t *raw, struct record *record)
{
    struct fields fields = fields_of_record(raw);
    const struct perf_event_attr *const attr =
        &perfdata_event(description, event_of(description, fields, false))->attr;
    const uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER : 0;
    struct fields own = fields_of(fields_bytes(&fields, fields.left - size_of(type)));

    record->task = take_task(&fields, type);
    record->time = take_if(&fields, type & PERF_SAMPLE_TIME, 0);
    fields_bytes(&fields, size_of(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    record->cpu = take_cpu(&fields, type);
    own.failed = fields.failed;
    return own;
}

uint64_t perfdata_record_time(const struct perfdata_description *description, const uint8_t *raw)
{
    if (perfdata_record_header(raw).type != PERF_RECORD_SAMPLE) {
        struct record record;

        perfdata_decode_trailer(description, raw, &record);
        return record.time == UINT64_MAX ? 0 : record.time;
    }

    const struct fields fields = fields_of_record(raw);
    const int event = event_of(description, fields, true);
    const uint64_t type = event < 0 ? 0 : perfdata_event(description, event)->attr.sample_type;

    return type & PERF_SAMPLE_TIME ? word_at(fields, size_of(type & BEFORE_TIME)) : 0;
}

static struct bp_bytes take_counts(struct fields *fields, uint64_t format)
{
    const struct fields start = *fields;
    const uint64_t count = take_if(fields, format & PERF_FORMAT_GROUP, 1);

    fields_bytes(fields, size_of(format & COUNT_TIMES));
    fields_array(fields, count, WORD + size_of(format & COUNT_EXTRAS));
    return (struct bp_bytes){start.next, start.left - fields->left};
}

struct perfdata_counts perfdata_counts_of(struct bp_bytes counts, uint64_t read_format)
{
    struct fields fields = fields_of(counts);

    if (read_format & PERF_FORMAT_GROUP)
        fields_bytes(&fields, WORD + size_of(read_format & COUNT_TIMES));
    return (struct perfdata_counts){fields, read_format};
}

bool perfdata_next_count(struct perfdata_counts *counts, uint64_t *value, uint64_t *id)
{
    *value = fields_u64(&counts->fields);
    if (!(counts->format & PERF_FORMAT_GROUP))
        fields_bytes(&counts->fields, size_of(counts->format & COUNT_TIMES));
    *id = take_if(&counts->fields, counts->format & PERF_FORMAT_ID, 0);
    take_if(&counts->fields, counts->format & PERF_FORMAT_LOST, 0);
    return !counts->fields.failed;
}

/* The raw data is the capabilities, then the registers that this CPU has. */
static uint32_t decode_ibs(struct fields raw, uint32_t unit, struct sample_record *sample)
{
    const uint32_t capabilities = fields_u32(&raw);
    const uint32_t most = unit == BP_MASK_IBS_OP ? BP_OP_REGISTERS : BP_FETCH_REGISTERS;

    while (raw.left >= WORD && sample->ibs_count < most)
        sample->ibs[sample->ibs_count++] = fields_u64(&raw);
    if (sample->ibs_count)
        sample->parts |= unit;
    return capabilities;
}

static bool is_kernel_mode(uint16_t misc)
{
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

    return mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_GUEST_USER;
}

bool perfdata_decode_sample(const struct perfdata_description *description, const uint8_t *raw,
                            struct record *record, struct perfdata_sample_parts *parts)
{
    struct fields fields = fields_of_record(raw);
    struct sample_record *const sample = &record->sample;
    const int index = event_of(description, fields, true);

    if (index < 0)
        return false;

    const struct perfdata_event *const event = perfdata_event(description, index);
    const uint64_t type = event->attr.sample_type;

    record->kind = RECORD_SAMPLE;
    sample->event = index;
    sample->kernel = is_kernel_mode(perfdata_record_header(raw).misc);
    sample->context_count = 0;
    sample->ibs_count = 0;
    memset(sample->ibs, 0, sizeof sample->ibs);
    *parts = (struct perfdata_sample_parts){};

    take_if(&fields, type & PERF_SAMPLE_IDENTIFIER, 0);
    sample->pc = take_if(&fields, type & PERF_SAMPLE_IP, 0);
    record->task = take_task(&fields, type);
    record->time = take_if(&fields, type & PERF_SAMPLE_TIME, 0);
    sample->address = take_if(&fields, type & PERF_SAMPLE_ADDR, 0);
    sample->parts = sample->address ? BP_MASK_ADDRESS : 0;
    fields_bytes(&fields, size_of(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    record->cpu = take_cpu(&fields, type);
    sample->period = take_if(&fields, type & PERF_SAMPLE_PERIOD, event->attr.sample_period);
    if (type & PERF_SAMPLE_READ)
        parts->counts = take_counts(&fields, event->attr.read_format);
    if (type & PERF_SAMPLE_CALLCHAIN) {
        parts->chain = fields_array(&fields, fields_u64(&fields), WORD);
        sample->parts |= BP_MASK_CHAIN;
    }
    if (event->ibs_unit) {
        const struct bp_bytes data = fields_bytes(&fields, fields_u32(&fields));

        parts->ibs_capabilities = decode_ibs(fields_of(data), event->ibs_unit, sample);
    }
    return !fields.failed;
}

/*
 * A marker starts each stack, and is followed by where that stack was interrupted. For the first
 * that is the sample's own address, or one a little past it.
 */
void perfdata_decode_chain(struct bp_bytes entries, struct perfdata_chain *room,
                           struct sample_record *sample)
{
    const uint64_t *const end = room->returns + entries.size / WORD;
    struct chain_context *context = room->contexts;
    bool kernel = sample->kernel;

    memcpy(room->returns, entries.data, entries.size);
    *context = (struct chain_context){kernel ? BP_CONTEXT_KERNEL : 0, .pc = sample->pc};
    for (const uint64_t *entry = room->returns; entry < end;) {
        if (*entry >= (uint64_t)PERF_CONTEXT_MAX) {
            kernel = *entry != (uint64_t)PERF_CONTEXT_USER &&
                     *entry != (uint64_t)PERF_CONTEXT_GUEST_USER;
            entry++;
            continue;
        }
        if (context->returns || kernel != sample->kernel) {
            if (context == &room->contexts[PERFDATA_CONTEXTS_MAX - 1]) {
                context->flags |= BP_CONTEXT_CUT;
                break;
            }
            *++context = (struct chain_context){BP_CONTEXT_PC | (kernel ? BP_CONTEXT_KERNEL : 0),
                                                .pc = *entry};
        }
        context->returns = ++entry;
        while (entry < end && *entry < (uint64_t)PERF_CONTEXT_MAX)
            entry++;
        context->return_count = entry - context->returns;
    }
    sample->contexts = room->contexts;
    sample->context_count = context - room->contexts + 1;
}
