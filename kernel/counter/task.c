/* Tasks: inheritance, exit, their side-band records, and a task's hold on its own counters. */
#include "kernel/counter/core.h"

static void write_task_record(struct bp_cpu *cpu, const struct bp_task *task,
                              struct bp_record *record)
{
    /* If it is lost, the host's picture of the tasks is wrong, so it gets a whole new one. */
    if (bp_streams_task(cpu, task) && !bp_write_record(cpu, task, record, BP_RANK_RESERVED))
        BP_PUBLISH(cpu->system->restate, true);
}

static void announce(struct bp_cpu *cpu, const struct bp_task *task, struct bp_record *record)
{
    bp_enter(cpu);
    write_task_record(cpu, task, record);
    bp_leave(cpu);
}

static void count_in_stream(const struct bp_system *system, const struct bp_task *task, int change)
{
    struct bp_measurement *stream = BP_OBSERVE(system->stream);

    if (stream && (task->events & stream->events))
        BP_PUBLISH(stream->tasks, stream->tasks + (uint32_t)change);
}

void bp_task_fork(struct bp_cpu *cpu, struct bp_task *child, const struct bp_task *parent,
                  struct bp_task_id id)
{
    const struct bp_system *system = cpu->system;
    uint64_t parent_id[2] = {0, 0};

    memset(child, 0, offsetof(struct bp_task, label));
    BP_FOR_EACH_BIT (slot, system->open)
        child->tallies[slot] = (struct bp_tally){0};
    child->id = id;
    child->described = system->described;
    child->reported = system->reported;
    if (parent) {
        const bool thread = id.pid == parent->id.pid;

        child->events = parent->events & (thread ? system->inherited_threads : system->inherited);
        child->paused = parent->paused & child->events;
        /* The host clones the parent, which helps only if it knows the parent by now. */
        child->described = parent->described;
        parent_id[0] = parent->id.pid;
        parent_id[1] = parent->id.tid;
    }
    count_in_stream(system, child, 1);

    struct bp_record record = {.kind = BP_MASK_FORK, .number_count = 2, .numbers = parent_id};

    announce(cpu, child, &record);
}

void bp_task_exit(struct bp_cpu *cpu, struct bp_task *task, uint32_t status)
{
    const uint64_t number = status;
    struct bp_record record = {.kind = BP_MASK_EXIT, .number_count = 1, .numbers = &number};

    bp_enter(cpu);
    if (cpu->open)
        bp_account(cpu);
    if (bp_streams_task(cpu, task) && (cpu->stream->settings.flags & BP_PER_THREAD))
        bp_write_counts(cpu, task, BP_COUNTS_TASK, 0, NULL, BP_RANK_RESERVED);
    write_task_record(cpu, task, &record);
    count_in_stream(cpu->system, task, -1);
    task->events = 0;
    task->exited = true;
    bp_refresh(cpu);
    bp_leave(cpu);
}

void bp_task_comm(struct bp_cpu *cpu, const struct bp_task *task, const char *name,
                  enum bp_comm_cause cause)
{
    const uint64_t number = cause;
    struct bp_record record = {
        .kind = BP_MASK_COMM,
        .number_count = 1,
        .string_count = 1,
        .numbers = &number,
        .strings = {{name, bp_text_length(name, BP_NAME_MAX)}},
    };

    announce(cpu, task, &record);
}

void bp_task_map(struct bp_cpu *cpu, const struct bp_task *task, const struct bp_map *map)
{
    const uint64_t numbers[] = {map->start, map->length, map->file_offset};
    struct bp_record record = {
        .kind = BP_MASK_MMAP,
        .number_count = sizeof numbers / sizeof *numbers,
        .string_count = 2,
        .numbers = numbers,
        .strings = {map->build_id, {map->path, bp_text_length(map->path, BP_PATH_MAX)}},
    };

    if (map->build_id.size > BP_BUILD_ID_MAX)
        record.strings[0].size = BP_BUILD_ID_MAX;
    announce(cpu, task, &record);
}

static void set_paused(struct bp_cpu *cpu, bp_event_set paused)
{
    bp_enter(cpu);
    bp_account(cpu);
    cpu->task->paused = paused;
    bp_refresh(cpu);
    bp_leave(cpu);
}

void bp_task_resume(struct bp_cpu *cpu, const struct bp_measurement *measurement)
{
    set_paused(cpu, cpu->task->paused & ~measurement->events);
}

void bp_task_pause(struct bp_cpu *cpu, const struct bp_measurement *measurement)
{
    set_paused(cpu, cpu->task->paused | measurement->events);
}

void bp_task_read(struct bp_cpu *cpu, const struct bp_measurement *measurement,
                  struct bp_tally *tallies)
{
    bp_enter(cpu);
    bp_account(cpu);
    memcpy(tallies, &cpu->task->tallies[measurement->first],
           measurement->settings.event_count * sizeof *tallies);
    bp_leave(cpu);
}
