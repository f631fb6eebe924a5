/* Gives the rings to a measurement, and takes them back. */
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
    cpu->stream = stream;
    cpu->chains = false;
    if (BP_WITH_CHAINS && (stream->settings.flags & BP_CHAINS)) {
        cpu->chains = true;
        cpu->sample.chain = &cpu->chain;
        bp_chain_init(&cpu->chain, cpu->chain_bytes, bp_buffer_chain_size(&cpu->buffer));
    }
    cpu->started = false;
    cpu->final_due = false;
    cpu->flushed = now;
    cpu->intervals = 0;
    cpu->restated_at = 0;
    cpu->nmi_load.time = 0;
    cpu->nmi_load.window_length = bp_clock_hz(cpu) >> WINDOW_HZ_SHIFT;
    cpu->nmi_load.window_start = cpu->hal.run_clock();
}

void bp_stream_open(struct bp_measurement *measurement)
{
    struct bp_system *system = measurement->system;

    bp_control_assign(system->control, &measurement->settings, &system->events[measurement->first]);
    bp_visit_cpus(system, give_ring, measurement);
    system->stream_stopped = false;
    BP_PUBLISH(system->control->state.phase, BP_PHASE_OPEN);
    bp_ask_for_round(system, &system->described);
    bp_catch_up(system);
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
