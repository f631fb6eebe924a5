/* Tasks: inheritance, exit, their side-band records, and a task's hold on its own counters. */
#include "kernel/counter/core.h"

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

    memset(child, 0, offsetof(struct bp_task, tallies));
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
    bp_announce(cpu, child, BP_MASK_FORK, parent_id, NULL);
}

void bp_task_exit(struct bp_cpu *cpu, struct bp_task *task, uint32_t status)
{
    const uint64_t number = status;

    bp_enter(cpu);
    if (cpu->open)
        bp_account(cpu);
    if (bp_streams_task(cpu, task) && (cpu->stream->settings.flags & BP_PER_THREAD))
        bp_write_counts(cpu, task, BP_COUNTS_TASK, 0, NULL, BP_RANK_RESERVED);
    bp_write_record(cpu, task, BP_MASK_EXIT, &number, NULL);
    count_in_stream(cpu->system, task, -1);
    task->events = 0;
    task->exited = true;
    bp_refresh(cpu);
    bp_leave(cpu);
}

void bp_task_comm(struct bp_cpu *cpu, const struct bp_task *task, const char *name,
                  enum bp_comm_cause cause)
{
    const struct bp_bytes string = {name, bp_text_length(name, BP_NAME_MAX)};

    bp_announce(cpu, task, BP_MASK_COMM, (const uint64_t[]){cause}, &string);
}

void bp_task_map(struct bp_cpu *cpu, const struct bp_task *task, const struct bp_map *map)
{
    const uint64_t numbers[] = {map->start, map->length, map->file_offset};
    struct bp_bytes strings[] = {map->build_id,
                                 {map->path, bp_text_length(map->path, BP_PATH_MAX)}};

    if (strings[0].size > BP_BUILD_ID_MAX)
        strings[0].size = BP_BUILD_ID_MAX;
    bp_announce(cpu, task, BP_MASK_MMAP, numbers, strings);
}

static void set_paused(struct bp_cpu *cpu, const struct bp_measurement *measurement, bool paused)
{
    bp_enter(cpu);
    bp_account(cpu);
    cpu->task->paused &= ~measurement->events;
    if (paused)
        cpu->task->paused |= measurement->events;
    bp_refresh(cpu);
    bp_leave(cpu);
}

void bp_task_resume(struct bp_cpu *cpu, const struct bp_measurement *measurement)
{
    set_paused(cpu, measurement, false);
}

void bp_task_pause(struct bp_cpu *cpu, const struct bp_measurement *measurement)
{
    set_paused(cpu, measurement, true);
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
