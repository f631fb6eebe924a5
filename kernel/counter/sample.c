/* Turns an overflow into a sample. */
#include "kernel/counter/core.h"

static inline void count_burst(struct bp_cpu *cpu, struct bp_counter *counter)
{
    if (__builtin_expect(--counter->burst_left == 0, 0) && BP_WITH_TICK)
        bp_end_burst(cpu, counter);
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

/*
 * A sample is due in a mode that is not counted. A timer has then measured that mode's time, which
 * is no other code's. A counter's NMI has skidded: in the kernel, the sample is left to the next
 * event. In user mode it must be taken, since the next kernel event is this NMI's own return, which
 * would bring the NMI back for ever.
 */
static inline bool passes_over(struct bp_counter *counter, const struct bp_frame *frame)
{
    if (counter->pmu && !counter->pmu->ignores_modes)
        return frame->kernel;
    counter->left = counter->span;
    return true;
}

static inline __attribute__((always_inline)) void end_period(struct bp_cpu *cpu,
                                                             struct bp_counter *counter,
                                                             const struct bp_frame *frame,
                                                             const uintptr_t *address)
{
    struct bp_sample *sample = &cpu->sample;

    sample->pc = frame->pc;
    sample->kernel = frame->kernel;
    sample->period = counter->weight;
    sample->parts = 0;
    if (address) {
        sample->parts = BP_MASK_ADDRESS;
        sample->address = *address;
    }
    counter->left += counter->span;
    /* More than a period late: the sample stands for all of it, so weights add up to the count. */
    if (__builtin_expect(counter->left <= 0, 0)) {
        sample->period += (uint64_t)(counter->span - counter->left);
        counter->left = counter->span;
    }
    write_sample(cpu, counter, frame);
    count_burst(cpu, counter);
}

BP_OFF_HOT_PATH void bp_sample_if_due(struct bp_cpu *cpu, struct bp_counter *counter,
                                      const struct bp_frame *frame, const uintptr_t *address)
{
    if (counter->left <= 0 &&
        (bp_counts_in_mode(counter, frame->kernel) || !passes_over(counter, frame)))
        end_period(cpu, counter, frame, address);
}

void bp_overflow(struct bp_cpu *cpu, struct bp_counter *counter, uint64_t events,
                 const struct bp_frame *interrupted)
{
    counter->unsettled += events;
    counter->left -= (int64_t)events;
    if (BP_FOR_SPEED && counter->left <= 0 && bp_counts_in_mode(counter, interrupted->kernel))
        end_period(cpu, counter, interrupted, NULL);
    else
        bp_sample_if_due(cpu, counter, interrupted, NULL);
}

void bp_overflow_ibs(struct bp_cpu *cpu, struct bp_counter *counter, uint64_t events,
                     const struct bp_frame *interrupted, const struct bp_ibs_sample *ibs)
{
    struct bp_sample *sample = &cpu->sample;

    /* IBS rounds and caps its period, so the weight is what it counted. */
    counter->unsettled += events;
    sample->period = counter->tally.count + counter->unsettled - counter->ibs_count;
    counter->ibs_count += sample->period;
    count_burst(cpu, counter);
    counter->left = counter->span;
    if (!ibs)
        return;

    /* IBS has no mode filter, and the NMI's mode need not be that of the sampled instruction. */
    sample->kernel = ibs->pc >= cpu->system->control->target.kernel_base;
    if (!bp_counts_in_mode(counter, sample->kernel))
        return;
    sample->pc = ibs->pc;
    sample->parts = ibs->unit;
    sample->ibs = ibs;
    write_sample(cpu, counter, interrupted);
}
