/* Turns an overflow into a sample, and chooses when the next one is due. */
#include "kernel/counter/core.h"

enum {
    /* The usual 32-bit linear congruential generator; only its high bits are used. */
    RANDOM_MULTIPLIER = 1664525,
    RANDOM_INCREMENT = 1013904223,
    BURST_FACTOR = 4,
    BURST_AGAIN = 4, /* samples until a period that was just raised is raised again */
};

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
    counter->next_weight = counter->period << cpu->throttle;
    counter->next_span = (int64_t)counter->next_weight;
    if (counter->event->frequency)
        counter->next_span += dither(cpu, counter->next_weight);
}

/*
 * Many samples have come with no tick. Either a rare event has become common, and the tick is too
 * far off to wait for; or interrupts are off, as in a hang, and the rate is right.
 */
static BP_OFF_HOT_PATH void end_burst(struct bp_cpu *cpu, struct bp_counter *counter)
{
    if (!BP_WITH_TICK || !counter->event->frequency)
        return;

    const uint64_t now = cpu->hal.run_clock();
    const uint64_t spacing =
        bp_divide(cpu->system->control->target.clock_hz, counter->event->frequency);
    const bool too_fast = now - counter->burst_time < BURST_AGAIN / 2 * spacing;

    counter->burst_time = now;
    counter->burst_left = BURST_AGAIN;
    if (too_fast && counter->period < BP_ADAPTED_PERIOD_MAX / BURST_FACTOR)
        counter->period *= BURST_FACTOR;
    bp_plan_period(cpu, counter);
}

static inline void count_burst(struct bp_cpu *cpu, struct bp_counter *counter)
{
    if (__builtin_expect(--counter->burst_left == 0, 0))
        end_burst(cpu, counter);
}

void bp_begin_period(struct bp_counter *counter)
{
    counter->left = counter->next_span;
    counter->weight = (uint64_t)counter->next_span;
}

static inline bool counts_in_mode(const struct bp_counter *counter, bool kernel)
{
    return counter->event->flags & (kernel ? BP_EVENT_KERNEL : BP_EVENT_USER);
}

static __attribute__((noinline)) void add_user_context(struct bp_cpu *cpu,
                                                       const struct bp_frame *interrupted)
{
    const struct bp_port *port = cpu->system->port;
    struct bp_frame user;

    if (BP_WITH_CHAINS && port->user_frame && port->user_frame(interrupted, &user) &&
        bp_chain_enter(&cpu->chain, user.pc, false))
        bp_hal_walk(&cpu->chain, &user, port);
}

static inline void add_chain(struct bp_cpu *cpu, const struct bp_frame *frame)
{
    bp_chain_restart(&cpu->chain, cpu->sample.pc);
    bp_chain_enter(&cpu->chain, frame->pc, frame->kernel);
    cpu->sample.parts |= BP_MASK_CHAIN;
    bp_hal_walk(&cpu->chain, frame, cpu->system->port);
    if (frame->kernel)
        add_user_context(cpu, frame);
}

/* Completes cpu->sample, which has its pc, mode, weight and own parts. `frame` may be NULL. */
static inline void write_sample(struct bp_cpu *cpu, struct bp_counter *counter,
                                const struct bp_frame *frame)
{
    struct bp_sample *sample = &cpu->sample;
    const struct bp_task *task = cpu->task;

    counter->samples++;
    sample->event = counter->event_code;
    sample->task = task ? task->id : (struct bp_task_id){0, 0};
    if (BP_WITH_MARKS && task && task->labelled) {
        sample->parts |= BP_MASK_CUSTOM;
        sample->label = &task->label;
    }
    sample->time = cpu->hal.now();
    if (BP_WITH_CHAINS && cpu->chains && frame)
        add_chain(cpu, frame);
    bp_buffer_sample(&cpu->buffer, sample);
}

static inline __attribute__((always_inline)) void sample_if_due(struct bp_cpu *cpu,
                                                                struct bp_counter *counter,
                                                                const struct bp_frame *frame,
                                                                const uintptr_t *address)
{
    struct bp_sample *sample = &cpu->sample;

    /* An NMI that skids into a mode that is not counted leaves the sample to the next event. */
    if (counter->left > 0 || !counts_in_mode(counter, frame->kernel))
        return;
    sample->pc = frame->pc;
    sample->kernel = frame->kernel;
    sample->period = counter->weight;
    sample->parts = 0;
    if (address) {
        sample->parts = BP_MASK_ADDRESS;
        sample->address = *address;
    }
    counter->weight = counter->next_weight;
    counter->left += counter->next_span;
    /* More than a period late: the sample stands for all of it, so weights add up to the count. */
    if (__builtin_expect(counter->left <= 0, 0)) {
        sample->period += (uint64_t)(counter->next_span - counter->left);
        counter->left = counter->next_span;
    }
    write_sample(cpu, counter, frame);
    count_burst(cpu, counter);
}

void bp_sample_if_due(struct bp_cpu *cpu, struct bp_counter *counter, const struct bp_frame *frame,
                      const uintptr_t *address)
{
    sample_if_due(cpu, counter, frame, address);
}

void bp_overflow(struct bp_cpu *cpu, struct bp_counter *counter, uint64_t events,
                 const struct bp_frame *interrupted)
{
    counter->unsettled += events;
    counter->left -= (int64_t)events;
    sample_if_due(cpu, counter, interrupted, NULL);
}

void bp_overflow_ibs(struct bp_cpu *cpu, struct bp_counter *counter, uint64_t events,
                     const struct bp_frame *interrupted, const struct bp_ibs_sample *ibs)
{
    struct bp_sample *sample = &cpu->sample;

    /* IBS rounds and caps its period, so the weight is what it counted. */
    sample->period = counter->weight - (uint64_t)counter->left + events;
    counter->unsettled += events;
    count_burst(cpu, counter);
    bp_begin_period(counter);
    if (!ibs)
        return;

    /* IBS has no mode filter, and the NMI's mode need not be that of the sampled instruction. */
    sample->kernel = ibs->pc >= cpu->system->control->target.kernel_base;
    if (!counts_in_mode(counter, sample->kernel))
        return;
    sample->pc = ibs->pc;
    sample->parts = ibs->unit;
    sample->ibs = ibs;
    write_sample(cpu, counter, interrupted);
}
