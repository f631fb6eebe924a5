/* What running code puts into the stream of itself: payloads, regions and fatal faults. */
#include "kernel/counter/core.h"

void bp_task_fault(struct bp_cpu *cpu, uint32_t vector, uintptr_t pc, uintptr_t address)
{
    bp_announce(cpu, cpu->task, BP_MASK_FAULT, (const uint64_t[]){vector, pc, address}, NULL);
}

enum bp_status bp_emit(struct bp_cpu *cpu, uint32_t tag, struct bp_bytes payload)
{
    if (payload.size > BP_PAYLOAD_MAX)
        return BP_INVALID;
    bp_announce(cpu, cpu->task, BP_MASK_CUSTOM, (const uint64_t[]){tag}, &payload);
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

/* Adds the counts as they are now to the marks' share of them, `sign` times. */
static void charge_marks(struct bp_cpu *cpu, int64_t sign)
{
    BP_FOR_EACH_COUNTER(counter, cpu, cpu->stream->events)
    {
        struct bp_tally *tally = bp_tally_of(counter, cpu->task);

        tally->marks += tally->count * (uint64_t)sign;
    }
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
    charge_marks(cpu, -1);
    bp_account(cpu);
    charge_marks(cpu, 1);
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
