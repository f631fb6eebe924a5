/* Starts, stops, reads and closes a measurement. */
#include "kernel/counter/core.h"

static void set_enabled(struct bp_cpu *cpu, bp_event_set enabled)
{
    bp_account(cpu);
    cpu->enabled = enabled & cpu->open;
    bp_refresh(cpu);
}

static bool has_ended(const struct bp_measurement *measurement)
{
    return measurement->system->stream == measurement && measurement->system->stream_stopped;
}

static void start_on_cpu(struct bp_cpu *cpu, void *argument)
{
    const struct bp_measurement *measurement = argument;

    if (cpu->stream == measurement) {
        bp_write_cpu_counts(cpu, BP_COUNTS_START, 0);
        cpu->started = true;
    }
    set_enabled(cpu, cpu->enabled | measurement->events);
}

void bp_start(struct bp_measurement *measurement)
{
    if (has_ended(measurement))
        return;
    measurement->start_time = measurement->system->first_cpu->hal.now();
    bp_visit_cpus(measurement->system, start_on_cpu, measurement);
}

static void stop_on_cpu(struct bp_cpu *cpu, void *argument)
{
    const struct bp_measurement *measurement = argument;

    set_enabled(cpu, cpu->enabled & ~measurement->events);
    if (cpu->stream == measurement) {
        cpu->started = false;
        bp_write_final_counts(cpu);
    }
}

void bp_stop(struct bp_measurement *measurement)
{
    struct bp_system *system = measurement->system;

    if (has_ended(measurement))
        return;
    bp_visit_cpus(system, stop_on_cpu, measurement);
    if (system->stream != measurement)
        return;
    BP_PUBLISH(system->stream_stopped, true);
    if (measurement->settings.flags & BP_PER_THREAD)
        bp_ask_for_round(system, &system->reported);
    bp_catch_up(system);
}

struct reading {
    const struct bp_measurement *measurement;
    struct bp_tally *totals;
};

static void read_on_cpu(struct bp_cpu *cpu, void *argument)
{
    const struct reading *reading = argument;

    bp_account(cpu);
    BP_FOR_EACH_COUNTER(counter, cpu, reading->measurement->events)
    {
        struct bp_tally *total = &reading->totals[counter->event_code];

        total->count += counter->tally.count;
        total->enabled += counter->tally.enabled;
        total->running += counter->tally.running;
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
    const bp_event_set others = ~((const struct bp_measurement *)argument)->events;

    cpu->open &= others;
    set_enabled(cpu, cpu->enabled);
    cpu->own &= others;
    cpu->sampling &= others;
    cpu->software &= others;
    for (struct bp_counter **link = &cpu->open_counters; *link;) {
        if ((*link)->bit & others)
            link = &(*link)->next;
        else
            *link = (*link)->next;
    }
}

static void detach_task(struct bp_cpu *cpu, struct bp_task *task, void *argument)
{
    const bp_event_set others = ~((const struct bp_measurement *)argument)->events;

    (void)cpu;
    task->events &= others;
    task->paused &= others;
}

void bp_close(struct bp_measurement *measurement)
{
    struct bp_system *system = measurement->system;
    const bp_event_set others = ~measurement->events;

    bp_visit_cpus(system, remove_from_cpu, measurement);
    if (system->stream == measurement) {
        bp_stream_close(system);
        BP_PUBLISH(system->stream, NULL);
    }
    /* After this walk no fork or exit looks at the measurement, so the caller may free it. */
    if (BP_WITH_TASKS)
        bp_visit_tasks(system, detach_task, measurement);
    system->open &= others;
    system->inherited &= others;
    system->inherited_threads &= others;
}
