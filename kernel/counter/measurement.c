/* Starts, stops, reads and closes a measurement. */
#include "kernel/counter/core.h"

static void start_on_cpu(struct bp_cpu *cpu, void *argument)
{
    const struct bp_measurement *measurement = argument;

    if (cpu->stream == measurement)
        bp_stream_mark(cpu, true);
    bp_account(cpu);
    cpu->enabled |= measurement->events & cpu->open;
    bp_refresh(cpu);
}

void bp_start(struct bp_measurement *measurement)
{
    const struct bp_system *system = measurement->system;

    if (system->stream == measurement && system->stream_stopped)
        return;
    measurement->start_time = system->first_cpu->hal.now();
    bp_visit_cpus(system, start_on_cpu, measurement);
}

static void disable(struct bp_cpu *cpu, bp_event_set events)
{
    bp_account(cpu);
    cpu->enabled &= ~events;
    bp_refresh(cpu);
}

static void stop_on_cpu(struct bp_cpu *cpu, void *argument)
{
    const struct bp_measurement *measurement = argument;

    disable(cpu, measurement->events);
    if (cpu->stream == measurement)
        bp_stream_mark(cpu, false);
}

void bp_stop(struct bp_measurement *measurement)
{
    struct bp_system *system = measurement->system;

    if (system->stream == measurement && system->stream_stopped)
        return;
    bp_visit_cpus(system, stop_on_cpu, measurement);
    if (system->stream != measurement)
        return;
    BP_PUBLISH(system->report, (measurement->settings.flags & BP_PER_THREAD) != 0);
    BP_PUBLISH(system->stream_stopped, true);
    bp_catch_up(system);
}

struct reading {
    const struct bp_measurement *measurement;
    struct bp_tally *totals;
};

static void read_on_cpu(struct bp_cpu *cpu, void *argument)
{
    const struct reading *reading = argument;
    struct bp_tally *total = reading->totals;

    bp_account(cpu);
    BP_FOR_EACH_BIT (slot, reading->measurement->events) {
        const struct bp_tally *tally = &cpu->counters[slot].tally;

        total->count += tally->count;
        total->enabled += tally->enabled;
        total->running += tally->running;
        total++;
    }
}

void bp_read(const struct bp_measurement *measurement, struct bp_tally *totals)
{
    struct reading reading = {measurement, totals};

    memset(totals, 0, measurement->settings.event_count * sizeof *totals);
    bp_visit_cpus(measurement->system, read_on_cpu, &reading);
}

static void remove_from_cpu(struct bp_cpu *cpu, void *argument)
{
    const bp_event_set events = ((const struct bp_measurement *)argument)->events;

    disable(cpu, events);
    cpu->open &= ~events;
    cpu->own &= ~events;
    cpu->sampling &= ~events;
    cpu->software &= ~events;
}

static void detach_task(struct bp_cpu *cpu, struct bp_task *task, void *argument)
{
    const bp_event_set events = ((const struct bp_measurement *)argument)->events;

    (void)cpu;
    task->events &= ~events;
    task->paused &= ~events;
}

void bp_close(struct bp_measurement *measurement)
{
    struct bp_system *system = measurement->system;

    bp_visit_cpus(system, remove_from_cpu, measurement);
    if (system->stream == measurement) {
        bp_stream_close(system);
        BP_PUBLISH(system->stream, NULL);
    }
    /* After this walk no fork or exit looks at the measurement, so the caller may free it. */
    if (BP_WITH_TASKS)
        bp_visit_tasks(system, detach_task, measurement);
    system->open &= ~measurement->events;
    system->inherited &= ~measurement->events;
    system->inherited_threads &= ~measurement->events;
}
