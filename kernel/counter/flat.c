/*
 * The smallest build's core, in place of the files that share out counters and keep tallies. It
 * samples one event on one CPU at a fixed period, and refuses everything else.
 */
#include "kernel/counter/core.h"

enum {
    LEAST_PERIOD = 1000, /* nothing throttles here, so a handler must not fill a period itself */
};

enum bp_status bp_open(struct bp_measurement *measurement, struct bp_system *system,
                       const struct bp_settings *settings, const struct bp_event *events)
{
    struct bp_cpu *cpu = system->first_cpu;
    struct bp_counter *counter = cpu->counters;

    if (system->control->state.phase == BP_PHASE_OPEN)
        return BP_BUSY;
    system->events[0] = events[0];
    counter->event = system->events;
    counter->pmu = cpu->pmus[0];
    if (settings->event_count != 1 || events->period < LEAST_PERIOD || events->frequency ||
        !counter->pmu->accept(cpu, counter))
        return BP_UNSUPPORTED;

    measurement->system = system;
    bp_control_assign(system->control, settings, events);
    bp_buffer_reset(&cpu->buffer, system->control, 0, cpu->hal.now(), system->port->hold);
    BP_PUBLISH(system->control->state.phase, BP_PHASE_OPEN);
    return BP_OK;
}

void bp_start(struct bp_measurement *measurement)
{
    struct bp_cpu *cpu = measurement->system->first_cpu;
    struct bp_counter *counter = cpu->counters;

    if (cpu->started || cpu->system->control->state.phase != BP_PHASE_OPEN)
        return;
    counter->left = (int64_t)counter->event->period;
    cpu->started = true;
    counter->pmu->start(cpu, counter);
}

void bp_stop(struct bp_measurement *measurement)
{
    struct bp_cpu *cpu = measurement->system->first_cpu;

    /* An NMI that comes between these steps is a late one to the HAL, which claims it. */
    if (__atomic_exchange_n(&cpu->started, false, __ATOMIC_SEQ_CST))
        cpu->counters->pmu->stop(cpu, cpu->counters);
    BP_PUBLISH(cpu->system->control->state.phase, BP_PHASE_FINISHED);
}

void bp_close(struct bp_measurement *measurement)
{
    bp_stop(measurement);
}

bool bp_nmi(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    return cpu->started && cpu->counters->pmu->overflow(cpu, interrupted);
}

void bp_overflow(struct bp_cpu *cpu, struct bp_counter *counter, uint64_t events,
                 const struct bp_frame *interrupted)
{
    struct bp_sample *sample = &cpu->sample;

    counter->left -= (int64_t)events;
    if (counter->left > 0)
        return;
    counter->left += (int64_t)counter->event->period;

    sample->time = cpu->hal.now();
    sample->pc = interrupted->pc;
    sample->period = counter->event->period;
    sample->kernel = interrupted->kernel;
    bp_buffer_sample(&cpu->buffer, sample);
}
