/* What happens at each timer tick: clock samples, adaptive periods, multiplexing and flushing. */
#include "kernel/counter/core.h"

enum {
    RESTATEMENTS_PER_LAP = 8,
    /* The rate is judged over a period, or over about 16 ms if that is less. */
    ADAPT_HZ_SHIFT = 6,
    STEEPEST_FALL = 4,
    FIRST_FLUSH_SHARE = 16,
};

/* The period that would have given the wanted rate since it was last adapted; 0 if too soon. */
static uint64_t ideal_period(const struct bp_cpu *cpu, struct bp_counter *counter)
{
    const uint64_t hz = cpu->system->control->target.clock_hz;
    uint64_t spacing = bp_divide(hz, counter->event->frequency);
    uint64_t events = counter->tally.count - counter->rate_count;
    uint64_t elapsed = counter->tally.running - counter->rate_time;

    if (events == 0 || elapsed == 0 || (elapsed < spacing && elapsed < hz >> ADAPT_HZ_SHIFT))
        return 0;
    counter->rate_count = counter->tally.count;
    counter->rate_time = counter->tally.running;
    /* Past 32 bits, give up low bits rather than overflow. */
    for (; (events | spacing) >> 32; elapsed = elapsed / 2 + 1) {
        if (events > spacing)
            events /= 2;
        else
            spacing /= 2;
    }

    const uint64_t period = bp_divide(events * spacing, elapsed);

    return period < BP_ADAPTED_PERIOD_MAX ? period + (period == 0) : BP_ADAPTED_PERIOD_MAX;
}

/* Returns whether the counter must be armed again. */
static bool adapt_period(const struct bp_cpu *cpu, struct bp_counter *counter)
{
    const uint64_t ideal = ideal_period(cpu, counter);
    const uint64_t period = counter->period;

    counter->burst_left = bp_burst_limit(counter->event);
    /* Each change costs bytes in the buffer, so a near miss stands. */
    if (ideal == 0 || (ideal > period - period / 16 && ideal <= period + period / 16))
        return false;
    counter->period = ideal > period / STEEPEST_FALL ? ideal : period / STEEPEST_FALL;

    /* Do not wait out a period that was far too long. Its sample then weighs what was counted. */
    const int64_t span = (int64_t)(counter->period << cpu->throttle);
    const int64_t excess = counter->left - span;

    if (excess <= span)
        return false;
    counter->left = span;
    counter->weight = counter->weight > (uint64_t)excess ? counter->weight - (uint64_t)excess : 1;
    return true;
}

/* Returns whether any counter must be armed again. */
static bool tend_samplers(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    bool changed = false;

    BP_FOR_EACH_BIT (slot, cpu->sampling & cpu->loaded) {
        struct bp_counter *counter = &cpu->counters[slot];

        if (BP_WITH_SOFTWARE_EVENTS && (cpu->software & bp_slot_bit(slot)))
            bp_sample_if_due(cpu, counter, interrupted, NULL);
        if (counter->event->frequency) {
            changed |= adapt_period(cpu, counter);
            bp_plan_period(cpu, counter);
        }
    }
    return changed;
}

/* Gives the first choice to the next group that went without. Returns whether there is one. */
static bool take_turns(struct bp_cpu *cpu)
{
    const bp_event_set waiting = cpu->wanted & ~cpu->loaded;
    const bp_event_set later = waiting & ~(bp_slot_bit(cpu->first_turn) * 2 - 1);

    if (!waiting)
        return false;
    cpu->first_turn = bp_lowest_bit(later ? later : waiting);
    return true;
}

static void report_interval(struct bp_cpu *cpu, uint64_t now)
{
    const struct bp_measurement *stream = cpu->stream;
    const uint64_t intervals = bp_divide(now - stream->start_time, stream->settings.interval);

    if (intervals == cpu->intervals ||
        !bp_write_counts(cpu, NULL, BP_COUNTS_INTERVAL, intervals, NULL, BP_RANK_RETRIED))
        return;
    cpu->intervals = intervals;
    if (cpu->index == 0 && (stream->settings.flags & BP_PER_THREAD)) {
        cpu->system->intervals = (uint32_t)intervals;
        BP_PUBLISH(cpu->system->report, true);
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
            bp_write_counts(cpu, NULL, BP_COUNTS_PROGRESS, 0, NULL, BP_RANK_RETRIED);
        bp_buffer_flush(buffer, cpu->hal.now());
        cpu->flushed = now;
    }
    /* A flight recorder overwrites the task table too, and samples before the next have no names.
     */
    if (BP_WITH_TASKS && buffer->overwrite &&
        buffer->block->sequence - cpu->restated_at >
            buffer->geometry.block_count / RESTATEMENTS_PER_LAP) {
        cpu->restated_at = buffer->block->sequence;
        BP_PUBLISH(cpu->system->restate, true);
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
