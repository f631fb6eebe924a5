/* What running code puts into the stream of itself: payloads, regions and fatal faults. */
#include "kernel/counter/core.h"

static void write_mark(struct bp_cpu *cpu, struct bp_record *record, enum bp_rank rank)
{
    if (!bp_streams_task(cpu, cpu->task))
        return;
    bp_enter(cpu);
    bp_write_record(cpu, cpu->task, record, rank);
    bp_leave(cpu);
}

void bp_task_fault(struct bp_cpu *cpu, uint32_t vector, uintptr_t pc, uintptr_t address)
{
    const uint64_t numbers[] = {vector, pc, address};
    struct bp_record record = {
        .kind = BP_MASK_FAULT,
        .number_count = sizeof numbers / sizeof *numbers,
        .numbers = numbers,
    };

    write_mark(cpu, &record, BP_RANK_RESERVED);
}

enum bp_status bp_emit(struct bp_cpu *cpu, uint32_t tag, struct bp_bytes payload)
{
    const uint64_t number = tag;
    struct bp_record record = {
        .kind = BP_MASK_CUSTOM,
        .number_count = 1,
        .string_count = 1,
        .numbers = &number,
        .strings = {payload},
    };

    if (payload.size > BP_PAYLOAD_MAX)
        return BP_INVALID;
    write_mark(cpu, &record, BP_RANK_ORDINARY);
    return BP_OK;
}

enum bp_status bp_label_samples(struct bp_cpu *cpu, uint32_t tag, struct bp_bytes payload)
{
    struct bp_task *task = cpu->task;

    if (payload.size > BP_LABEL_MAX)
        return BP_INVALID;
    if (!task)
        return BP_NO_TASK;
    bp_enter(cpu);
    task->labelled = payload.data != NULL;
    if (task->labelled) {
        task->label.tag = tag;
        task->label.size = (uint32_t)payload.size;
        memcpy(task->label.data, payload.data, payload.size);
    }
    bp_leave(cpu);
    return BP_OK;
}

/* The tally that marks are read from: the running task's, or with no task the CPU's. */
static struct bp_tally *own_tally(struct bp_cpu *cpu, uint64_t slot)
{
    return cpu->task ? &cpu->task->tallies[slot] : &cpu->counters[slot].tally;
}

/*
 * Writing takes longer for some marks than for others, so it is counted, and kept out of what later
 * marks report. What is left outside the two readings is the same each time.
 */
static void mark_region(struct bp_cpu *cpu, enum bp_counts_kind kind, enum bp_mark_origin origin,
                        const char *name)
{
    if (!bp_streams_task(cpu, cpu->task) || !cpu->started)
        return;
    bp_enter(cpu);
    bp_account(cpu);
    bp_write_counts(cpu, cpu->task, kind, origin, name, BP_RANK_ORDINARY);
    BP_FOR_EACH_BIT (slot, cpu->stream->events)
        own_tally(cpu, slot)->marks -= own_tally(cpu, slot)->count;
    bp_account(cpu);
    BP_FOR_EACH_BIT (slot, cpu->stream->events)
        own_tally(cpu, slot)->marks += own_tally(cpu, slot)->count;
    bp_leave(cpu);
}

void bp_region_begin(struct bp_cpu *cpu, enum bp_mark_origin origin, const char *name)
{
    mark_region(cpu, BP_COUNTS_REGION_BEGIN, origin, name);
}

void bp_region_end(struct bp_cpu *cpu, enum bp_mark_origin origin)
{
    mark_region(cpu, BP_COUNTS_REGION_END, origin, NULL);
}
