/*
 * Chooses each counter's period, and changes it so that no code is charged for another's events.
 *
 * A sample weighs one period, so each event must have a chance of one in a period to be sampled.
 * If the events that were counted before a change went into the next sample's weight, then whatever
 * follows a burst would always pay for the burst's last events.
 */
#include "kernel/counter/core.h"

enum {
    /* The usual 32-bit linear congruential generator; only its high bits are used. */
    RANDOM_MULTIPLIER = 1664525,
    RANDOM_INCREMENT = 1013904223,
    /* The rate is judged over a period, or over about 16 ms if that is less. */
    ADAPT_HZ_SHIFT = 6,
    STEEPEST_FALL = 4,
    BURST_FACTOR = 4,
    BURST_AGAIN = 4, /* samples until a period that was just raised is raised again */
};

/* a * b / divisor. Past 32 bits it gives up low bits rather than overflow. */
static uint64_t scale(uint64_t a, uint64_t b, uint64_t divisor)
{
    for (; (a | b) >> 32; divisor = divisor / 2 + 1) {
        if (a > b)
            a /= 2;
        else
            b /= 2;
    }
    return bp_divide(a * b, divisor);
}

/*
 * A random amount within an eighth of the period, either way. A period that the user did not choose
 * must not fall into step with a loop, as on an exact PMU it would for ever.
 */
static int64_t dither(struct bp_cpu *cpu, uint64_t period)
{
    cpu->random = cpu->random * RANDOM_MULTIPLIER + RANDOM_INCREMENT;
    return (int16_t)(cpu->random >> 16) * (int64_t)(period >> 6) / (1 << 12);
}

void bp_plan_period(struct bp_cpu *cpu, struct bp_counter *counter)
{
    const uint64_t weight = counter->period << cpu->throttle;

    /* The same share of the period is left as before. It is taken at the middle of an event. */
    if (weight != counter->weight && counter->left > 0)
        counter->left =
            (int64_t)scale(2 * (uint64_t)counter->left - 1, weight, 2 * counter->weight) + 1;
    counter->weight = weight;
    counter->span = (int64_t)weight;
    if (counter->event->frequency)
        counter->span += dither(cpu, weight);
}

/* Ticks of the run clock from one sample to the next, at the wanted rate. */
static uint64_t spacing_of(const struct bp_cpu *cpu, const struct bp_counter *counter)
{
    return bp_divide(bp_clock_hz(cpu), counter->event->frequency);
}

/* The period that would have given the wanted rate since it was last adapted; 0 if too soon. */
static uint64_t ideal_period(const struct bp_cpu *cpu, struct bp_counter *counter)
{
    const uint64_t spacing = spacing_of(cpu, counter);
    const uint64_t events = counter->tally.count - counter->rate_count;
    const uint64_t elapsed = counter->tally.running - counter->rate_time;

    if (events == 0 || (elapsed <= spacing && elapsed <= bp_clock_hz(cpu) >> ADAPT_HZ_SHIFT))
        return 0;
    counter->rate_count = counter->tally.count;
    counter->rate_time = counter->tally.running;

    const uint64_t period = scale(events, spacing, elapsed);

    return period < BP_ADAPTED_PERIOD_MAX ? period + (period == 0) : BP_ADAPTED_PERIOD_MAX;
}

bool bp_adapt_period(struct bp_cpu *cpu, struct bp_counter *counter)
{
    const uint64_t ideal = ideal_period(cpu, counter);
    const uint64_t period = counter->period;

    counter->burst_left = bp_burst_limit(counter->event);
    /* Each change costs bytes in the buffer, so a near miss stands. */
    if (ideal != 0 && (ideal < period - period / 16 || ideal > period + period / 16))
        counter->period = ideal > period / STEEPEST_FALL ? ideal : period / STEEPEST_FALL;
    bp_plan_period(cpu, counter);
    /* An NMI that comes too soon does no harm. */
    return counter->period < period;
}

/*
 * Many samples have come with no tick. Either a rare event has become common, and the tick is too
 * far off to wait for; or interrupts are off, as in a hang, and the rate is right.
 */
BP_OFF_HOT_PATH void bp_end_burst(struct bp_cpu *cpu, struct bp_counter *counter)
{
    if (!counter->event->frequency)
        return;

    const uint64_t elapsed = cpu->hal.run_clock() - counter->burst_time;

    counter->burst_time += elapsed;
    counter->burst_left = BURST_AGAIN;
    if (elapsed < BURST_AGAIN / 2 * spacing_of(cpu, counter) &&
        counter->period < BP_ADAPTED_PERIOD_MAX / BURST_FACTOR) {
        /* A sample is the middle of the events that it stands for, and one was just taken. */
        counter->left += (int64_t)(counter->weight * (BURST_FACTOR - 1) / 2);
        counter->weight *= BURST_FACTOR;
        counter->period *= BURST_FACTOR;
    }
    bp_plan_period(cpu, counter);
}
