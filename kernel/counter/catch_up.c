/* Writes what had to wait for a thread, or for room in the rings. */
#include "kernel/counter/core.h"

void bp_write_final_counts(struct bp_cpu *cpu)
{
    cpu->final_due = !bp_write_cpu_counts(cpu, BP_COUNTS_FINAL, 0);
}

static void retry_final_counts(struct bp_cpu *cpu, void *done)
{
    if (cpu->final_due)
        bp_write_final_counts(cpu);
    if (cpu->final_due)
        *(bool *)done = false;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes */
void bp_ask_for_round(struct bp_system *system, uint32_t *epoch)
{
    __atomic_fetch_add(epoch, 1, __ATOMIC_RELAXED);
    BP_PUBLISH(system->behind, true);
}

/* Restates a task, or the kernel, unless this round has. Fails if the ring is too full. */
static bool restate(struct bp_cpu *cpu, struct bp_task *task, uint32_t *described)
{
    const struct bp_system *system = cpu->system;
    const uint32_t epoch = BP_OBSERVE(system->described);

    if (*described == epoch || !system->port->describe)
        return true;
    if (!bp_buffer_has_room(&cpu->buffer))
        return false;
    *described = epoch;
    system->port->describe(cpu, task);
    cpu->restated_at = cpu->buffer.block->sequence;
    return true;
}

/* The same for a task's counts. */
static bool report(struct bp_cpu *cpu, struct bp_task *task)
{
    const struct bp_system *system = cpu->system;
    const uint32_t epoch = BP_OBSERVE(system->reported);
    const uint32_t serial = system->stream_stopped ? 0 : system->intervals;

    if (task->reported == epoch)
        return true;
    bp_enter(cpu);
    if (bp_buffer_has_room(&cpu->buffer) &&
        bp_write_counts(cpu, task, BP_COUNTS_TASK, serial, NULL, BP_RANK_RETRIED))
        task->reported = epoch;
    bp_leave(cpu);
    return task->reported == epoch;
}

static void make_round(struct bp_cpu *cpu, struct bp_task *task, void *done)
{
    if (!restate(cpu, NULL, &cpu->system->kernel_described) ||
        (!task->exited && bp_streams_task(cpu, task) &&
         !(restate(cpu, task, &task->described) && report(cpu, task))))
        *(bool *)done = false;
}

bool bp_catch_up(struct bp_system *system)
{
    bool done = true;

    if (system->control->state.phase != BP_PHASE_OPEN)
        return true;
    if (__atomic_exchange_n(&system->behind, false, __ATOMIC_ACQ_REL) && BP_WITH_TASKS)
        bp_visit_tasks(system, make_round, &done);
    if (system->stream_stopped) {
        bp_visit_cpus(system, retry_final_counts, &done);
        if (done)
            bp_stream_close(system);
    }
    if (!done)
        BP_PUBLISH(system->behind, true);
    return done;
}

bool bp_is_behind(const struct bp_system *system)
{
    return BP_OBSERVE(system->control->state.phase) == BP_PHASE_OPEN && BP_OBSERVE(system->behind);
}
