/* Writes records that stand alone. */
#include "kernel/counter/core.h"

/* A record of `task`, at this time, with no part yet. */
static void begin_record(struct bp_record *record, const struct bp_cpu *cpu,
                         const struct bp_task *task)
{
    record->task = task ? task->id : (struct bp_task_id){0, 0};
    record->time = cpu->hal.now();
}

void bp_write_record(struct bp_cpu *cpu, const struct bp_task *task, enum bp_mask kind,
                     const uint64_t *numbers, const struct bp_bytes *strings)
{
    /* By the kind's bit, from BP_MASK_CUSTOM's on. */
    static const struct {
        uint8_t numbers;
        uint8_t strings;
    } parts[] = {
        {1, 1}, /* custom */
        {0, 0}, /* BP_MASK_ALONE is no kind */
        {2, 0}, /* fork */
        {1, 0}, /* exit */
        {1, 1}, /* comm */
        {3, 2}, /* mmap */
        {3, 0}, /* fault */
        {1, 0}, /* throttle */
    };
    const unsigned row = __builtin_ctz(kind / BP_MASK_CUSTOM);
    struct bp_system *system = cpu->system;
    struct bp_record record;

    if (!bp_streams_task(cpu, task))
        return;
    record.kind = kind;
    record.number_count = parts[row].numbers;
    record.string_count = parts[row].strings;
    record.numbers = numbers;
    if (strings)
        memcpy(record.strings, strings, record.string_count * sizeof *strings);
    begin_record(&record, cpu, task);
    if (!task && kind == BP_MASK_MMAP)
        record.task = (struct bp_task_id){BP_KERNEL_PID, BP_KERNEL_PID};
    if (bp_buffer_record(&cpu->buffer, &record,
                         kind == BP_MASK_CUSTOM ? BP_RANK_ORDINARY : BP_RANK_RESERVED))
        return;
    /*
     * The host's picture of the tasks is wrong now, so it gets a whole new one. But a table that
     * keeps being lost must not keep a stopped measurement from ending.
     */
    if ((kind & BP_TASK_RECORDS) && !system->stream_stopped)
        bp_ask_for_round(system, &system->described);
}

void bp_announce(struct bp_cpu *cpu, const struct bp_task *task, enum bp_mask kind,
                 const uint64_t *numbers, const struct bp_bytes *strings)
{
    bp_enter(cpu);
    bp_write_record(cpu, task, kind, numbers, strings);
    bp_leave(cpu);
}

enum {
    COUNTS_HEAD = 4,
    COUNTS_PER_EVENT = 4,
};

static uint64_t *put_counts(uint64_t *at, struct bp_counter *counter, const struct bp_task *task,
                            enum bp_counts_kind kind)
{
    const struct bp_tally *tally = bp_tally_of(counter, task);

    *at++ = tally->count - (kind >= BP_COUNTS_REGION_BEGIN ? tally->marks : 0);
    *at++ = tally->enabled;
    *at++ = tally->running;
    *at++ = kind < BP_COUNTS_TASK ? counter->samples : 0;
    return at;
}

bool bp_write_counts(struct bp_cpu *cpu, const struct bp_task *task, enum bp_counts_kind kind,
                     uint64_t serial, const char *name, enum bp_rank rank)
{
    const struct bp_measurement *stream = cpu->stream;
    struct bp_counter *counter = &cpu->counters[stream->first];
    uint64_t numbers[COUNTS_HEAD + COUNTS_PER_EVENT * BP_COUNTS_BATCH];
    struct bp_record record;

    record.kind = BP_MASK_COUNTS;
    record.numbers = numbers;
    record.string_count = 1;
    record.strings[0] = (struct bp_bytes){name, name ? bp_text_length(name, BP_NAME_MAX) : 0};
    numbers[0] = kind;
    numbers[1] = serial;
    begin_record(&record, cpu, task);
    for (uint32_t first = 0; first < stream->settings.event_count; first += BP_COUNTS_BATCH) {
        const uint32_t left = stream->settings.event_count - first;
        uint32_t batch = left < BP_COUNTS_BATCH ? left : BP_COUNTS_BATCH;

        numbers[2] = first;
        numbers[3] = batch;
        record.number_count = (uint8_t)(COUNTS_HEAD + COUNTS_PER_EVENT * batch);
        for (uint64_t *at = numbers + COUNTS_HEAD; batch != 0; batch--)
            at = put_counts(at, counter++, task, kind);
        if (!bp_buffer_record(&cpu->buffer, &record, rank))
            return false;
    }
    return true;
}

bool bp_write_cpu_counts(struct bp_cpu *cpu, enum bp_counts_kind kind, uint64_t serial)
{
    /* Only the start is never tried again. */
    return bp_write_counts(cpu, NULL, kind, serial, NULL,
                           kind == BP_COUNTS_START ? BP_RANK_RESERVED : BP_RANK_RETRIED);
}
