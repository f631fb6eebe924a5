/* What happens at each timer tick: clock samples, adaptive periods, multiplexing and flushing. */
#include "kernel/counter/core.h"

enum {
    RESTATEMENTS_PER_LAP = 8,
    FIRST_FLUSH_SHARE = 16,
};

/* Returns whether any counter must be armed again. */
static bool tend_samplers(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    bool changed = false;

    BP_FOR_EACH_COUNTER(counter, cpu, cpu->sampling & cpu->loaded)
    {
        if (BP_WITH_SOFTWARE_EVENTS && !counter->pmu)
            bp_sample_if_due(cpu, counter, interrupted, NULL);
        if (counter->event->frequency)
            changed |= bp_adapt_period(cpu, counter);
    }
    return changed;
}

/* Gives the first choice to the next group that went without. Returns whether there is one. */
static bool take_turns(struct bp_cpu *cpu)
{
    const bp_event_set waiting = cpu->wanted & ~cpu->loaded;

    if (!waiting)
        return false;
    cpu->first_turn = bp_next_bit(waiting, (cpu->first_turn + 1) % BP_MAX_EVENTS);
    return true;
}

static void report_interval(struct bp_cpu *cpu, uint64_t now)
{
    const struct bp_measurement *stream = cpu->stream;
    const uint64_t intervals = bp_divide(now - stream->start_time, stream->settings.interval);

    if (intervals == cpu->intervals || !bp_write_cpu_counts(cpu, BP_COUNTS_INTERVAL, intervals))
        return;
    cpu->intervals = intervals;
    if (cpu->index == 0 && (stream->settings.flags & BP_PER_THREAD)) {
        cpu->system->intervals = (uint32_t)intervals;
        bp_ask_for_round(cpu->system, &cpu->system->reported);
    }
}

/* A young measurement flushes samples sooner, so that a host that is killed has most of them. */
static uint64_t time_to_flush(const struct bp_cpu *cpu, uint64_t now)
{
    const uint64_t longest = cpu->stream->settings.flush;
    const uint64_t sooner = longest / FIRST_FLUSH_SHARE + (now - cpu->stream->start_time) / 4;

    return cpu->started && cpu->sampling && sooner < longest ? sooner : longest;
}

static void tend_stream(struct bp_cpu *cpu)
{
    const struct bp_settings *settings = &cpu->stream->settings;
    struct bp_buffer *buffer = &cpu->buffer;
    const uint64_t now = cpu->hal.now();

    if (settings->interval && cpu->started)
        report_interval(cpu, now);
    if (settings->flush && now - cpu->flushed >= time_to_flush(cpu, now) &&
        bp_buffer_has_room(buffer)) {
        if (cpu->started)
            bp_write_cpu_counts(cpu, BP_COUNTS_PROGRESS, 0);
        bp_buffer_flush(buffer, cpu->hal.now());
        cpu->flushed = now;
    }
    /* A flight recorder overwrites the task table too, which leaves samples with no names. */
    if (BP_WITH_TASKS && buffer->overwrite &&
        buffer->block->sequence - cpu->restated_at >
            buffer->geometry.block_count / RESTATEMENTS_PER_LAP) {
        cpu->restated_at = buffer->block->sequence;
        bp_ask_for_round(cpu->system, &cpu->system->described);
    }
}

void bp_tick(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    struct bp_ring *ring = cpu->buffer.ring;

    BP_PUBLISH(ring->heartbeat, ring->heartbeat + 1);
    /* A port with no each_cpu lets the tick interrupt the core. */
    if ((!cpu->open && !cpu->stream) || cpu->busy)
        return;
    bp_enter(cpu);
    bp_account(cpu);

    const bool rearm = tend_samplers(cpu, interrupted);

    if (take_turns(cpu) || rearm)
        bp_schedule(cpu);
    if (cpu->stream)
        tend_stream(cpu);
    bp_leave(cpu);
}
