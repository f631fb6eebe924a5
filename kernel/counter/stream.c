/* The life of the measurement that has the buffers, and the writing that has to wait for room. */
#include "kernel/counter/core.h"

enum {
    WINDOW_HZ_SHIFT = 12, /* the share of NMIs is judged about every 250 microseconds */
};

static void give_ring(struct bp_cpu *cpu, void *argument)
{
    const struct bp_measurement *stream = argument;
    struct bp_system *system = cpu->system;
    const uint64_t now = cpu->hal.now();

    bp_buffer_reset(&cpu->buffer, system->control, cpu->index, now, system->port->hold);
    bp_chain_reset(&cpu->chain, cpu->chain_bytes, bp_buffer_chain_size(&cpu->buffer), 0);
    cpu->sample.chain = &cpu->chain;
    cpu->stream = stream;
    cpu->chains = (stream->settings.flags & BP_CHAINS) && system->port->readable;
    cpu->started = false;
    cpu->final_due = false;
    cpu->flushed = now;
    cpu->intervals = 0;
    cpu->restated_at = 0;
    cpu->nmi_time = 0;
    cpu->window_length = system->control->target.clock_hz >> WINDOW_HZ_SHIFT;
    cpu->window_end = cpu->hal.run_clock() + cpu->window_length;
}

void bp_stream_open(struct bp_measurement *measurement)
{
    struct bp_system *system = measurement->system;

    bp_control_assign(system->control, &measurement->settings, &system->events[measurement->first]);
    bp_visit_cpus(system, give_ring, measurement);
    BP_PUBLISH(system->control->state.phase, BP_PHASE_OPEN);
    system->stream_stopped = false;
    system->report = false;
    BP_PUBLISH(system->restate, true);
    bp_catch_up(system);
}

static void write_final_counts(struct bp_cpu *cpu, void *all_written)
{
    if (cpu->final_due)
        cpu->final_due = !bp_write_counts(cpu, NULL, BP_COUNTS_FINAL, 0, NULL, BP_RANK_RETRIED);
    if (cpu->final_due && all_written)
        *(bool *)all_written = false;
}

void bp_stream_mark(struct bp_cpu *cpu, bool started)
{
    if (started)
        bp_write_counts(cpu, NULL, BP_COUNTS_START, 0, NULL, BP_RANK_RESERVED);
    cpu->started = started;
    cpu->final_due = !started;
    write_final_counts(cpu, NULL);
}

static void close_on_cpu(struct bp_cpu *cpu, void *unused)
{
    (void)unused;
    cpu->stream = NULL;
    cpu->throttle = 0;
}

void bp_stream_close(struct bp_system *system)
{
    if (system->control->state.phase != BP_PHASE_OPEN)
        return;
    bp_visit_cpus(system, close_on_cpu, NULL);
    BP_PUBLISH(system->control->state.phase, BP_PHASE_FINISHED);
}

/* Restates a task, or the kernel, unless this round has or the ring is too full. */
static bool restate(struct bp_cpu *cpu, struct bp_task *task, uint32_t *described)
{
    const struct bp_system *system = cpu->system;

    if (*described == system->described || !system->port->describe)
        return true;
    if (!bp_buffer_has_room(&cpu->buffer))
        return false;
    system->port->describe(cpu, task);
    *described = system->described;
    cpu->restated_at = cpu->buffer.block->sequence;
    return true;
}

static bool report(struct bp_cpu *cpu, struct bp_task *task)
{
    const struct bp_system *system = cpu->system;
    const uint32_t serial = system->stream_stopped ? 0 : system->intervals;

    if (task->reported == system->reported || !(cpu->stream->settings.flags & BP_PER_THREAD))
        return true;
    bp_enter(cpu);
    if (bp_buffer_has_room(&cpu->buffer) &&
        bp_write_counts(cpu, task, BP_COUNTS_TASK, serial, NULL, BP_RANK_RETRIED))
        task->reported = system->reported;
    bp_leave(cpu);
    return task->reported == system->reported;
}

static void make_round(struct bp_cpu *cpu, struct bp_task *task, void *argument)
{
    struct bp_system *system = argument;

    if (!restate(cpu, NULL, &system->kernel_described) ||
        (bp_streams_task(cpu, task) &&
         !(restate(cpu, task, &task->described) && report(cpu, task))))
        system->rounds_due = true;
}

static bool take_flag(bool *flag) // NOLINT(readability-non-const-parameter): the builtin writes
{
    return __atomic_exchange_n(flag, false, __ATOMIC_ACQ_REL);
}

/* A task is due while its epoch is not the system's, so a round can stop and go on anywhere. */
static void make_rounds(struct bp_system *system)
{
    /* Once stopped, a table that keeps being lost must not keep the measurement from ending. */
    if (take_flag(&system->restate) && !system->stream_stopped) {
        system->described++;
        system->rounds_due = true;
    }
    if (take_flag(&system->report)) {
        system->reported++;
        system->rounds_due = true;
    }
    if (take_flag(&system->rounds_due))
        bp_visit_tasks(system, make_round, system);
}

bool bp_catch_up(struct bp_system *system)
{
    bool done = true;

    if (system->control->state.phase != BP_PHASE_OPEN)
        return true;
    if (BP_WITH_TASKS) {
        make_rounds(system);
        done = !system->rounds_due;
    }
    if (!system->stream_stopped)
        return done;
    bp_visit_cpus(system, write_final_counts, &done);
    if (done)
        bp_stream_close(system);
    return done;
}

bool bp_is_behind(const struct bp_system *system)
{
    return BP_OBSERVE(system->control->state.phase) == BP_PHASE_OPEN &&
           ((BP_WITH_TASKS && BP_OBSERVE(system->restate)) || BP_OBSERVE(system->report) ||
            BP_OBSERVE(system->rounds_due) || BP_OBSERVE(system->stream_stopped));
}
