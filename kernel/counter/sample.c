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
static inline int64_t dither(struct bp_cpu *cpu, uint64_t period)
{
    cpu->random = cpu->random * RANDOM_MULTIPLIER + RANDOM_INCREMENT;
    return (int16_t)(cpu->random >> 16) * (int64_t)(period >> 6) / (1 << 12);
}

/* Sets the next sample's weight, and returns the number of events until it. */
static inline int64_t next_span(struct bp_cpu *cpu, struct bp_counter *counter)
{
    if (!counter->event->frequency) {
        counter->weight = counter->period << cpu->throttle;
        return (int64_t)counter->weight;
    }
    /* A rare event has become common, and the next tick is too far off to wait for. */
    if (BP_WITH_TICK && --counter->burst_left == 0) {
        counter->burst_left = BURST_AGAIN;
        if (counter->period < BP_ADAPTED_PERIOD_MAX / BURST_FACTOR)
            counter->period *= BURST_FACTOR;
    }
    counter->weight = counter->period << cpu->throttle;
    return (int64_t)counter->weight + dither(cpu, counter->weight);
}

void bp_begin_period(struct bp_cpu *cpu, struct bp_counter *counter)
{
    counter->left = next_span(cpu, counter);
    counter->weight = (uint64_t)counter->left;
}

static inline bool counts_in_mode(const struct bp_counter *counter, bool kernel)
{
    return counter->event->flags & (kernel ? BP_EVENT_KERNEL : BP_EVENT_USER);
}

static __attribute__((noinline)) void add_chain(struct bp_cpu *cpu, const struct bp_frame *frame)
{
    const struct bp_port *port = cpu->system->port;
    struct bp_chain *chain = &cpu->chain;
    struct bp_frame user;

    cpu->sample.parts |= BP_MASK_CHAIN;
    cpu->sample.chain = chain;
    bp_chain_reset(chain, cpu->chain_bytes, bp_buffer_chain_size(&cpu->buffer), cpu->sample.pc);
    bp_chain_enter(chain, frame->pc, frame->kernel);
    cpu->hal.walk(chain, frame, port);
    if (frame->kernel && port->user_frame && port->user_frame(frame, &user) &&
        bp_chain_enter(chain, user.pc, false))
        cpu->hal.walk(chain, &user, port);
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

    const int64_t span = next_span(cpu, counter);

    /* More than a period late: the sample stands for all of it, so weights add up to the count. */
    if (counter->left + span <= 0) {
        sample->period += (uint64_t)-counter->left;
        counter->left = 0;
    }
    counter->left += span;
    write_sample(cpu, counter, frame);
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

    /* IBS rounds and caps its period, so the weight is what it counted, not what it was asked to.
     */
    sample->period = counter->weight - (uint64_t)counter->left + events;
    counter->unsettled += events;
    bp_begin_period(cpu, counter);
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
