/* Writes records that stand alone. */
#include "kernel/counter/core.h"

enum {
    COUNTS_HEAD = 4,
    COUNTS_PER_EVENT = 4,
};

static struct bp_task_id id_of(const struct bp_task *task)
{
    return task ? task->id : (struct bp_task_id){0, 0};
}

bool bp_write_record(struct bp_cpu *cpu, const struct bp_task *task, struct bp_record *record,
                     enum bp_rank rank)
{
    if (!cpu->stream)
        return true;
    record->time = cpu->hal.now();
    record->task = id_of(task);
    if (!task && record->kind == BP_MASK_MMAP)
        record->task = (struct bp_task_id){BP_KERNEL_PID, BP_KERNEL_PID};
    return bp_buffer_record(&cpu->buffer, record, rank);
}

static uint64_t *put_counts(uint64_t *at, const struct bp_counter *counter,
                            const struct bp_tally *tally, enum bp_counts_kind kind)
{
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
    uint64_t numbers[COUNTS_HEAD + COUNTS_PER_EVENT * BP_COUNTS_BATCH];
    struct bp_record record = {
        .time = cpu->hal.now(),
        .task = id_of(task),
        .kind = BP_MASK_COUNTS,
        .string_count = 1,
        .numbers = numbers,
        .strings = {{name, name ? bp_text_length(name, BP_NAME_MAX) : 0}},
    };

    for (uint32_t first = 0; first < stream->settings.event_count; first += BP_COUNTS_BATCH) {
        const uint32_t left = stream->settings.event_count - first;
        const uint32_t batch = left < BP_COUNTS_BATCH ? left : BP_COUNTS_BATCH;
        uint64_t *at = numbers;

        *at++ = kind;
        *at++ = serial;
        *at++ = first;
        *at++ = batch;
        for (uint32_t slot = stream->first + first; slot < stream->first + first + batch; slot++) {
            const struct bp_counter *counter = &cpu->counters[slot];

            at = put_counts(at, counter, task ? &task->tallies[slot] : &counter->tally, kind);
        }
        record.number_count = (uint8_t)(at - numbers);
        if (!bp_buffer_record(&cpu->buffer, &record, rank))
            return false;
    }
    return true;
}
