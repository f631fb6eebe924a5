/* Stretches a CPU's periods while NMIs crowd out its work. */
#include "kernel/counter/core.h"

enum {
    THROTTLE_MAX = 15, /* BP_PERIOD_MAX, stretched so far, still fits counter->left */
    SWAMPED_STEP = 4,  /* doublings at once for a CPU that does next to nothing else */
    TIMED_ONE_IN = 64, /* reading the run clock twice in every NMI would add a sixth to its cost */
};

/*
 * A swamped CPU may overshoot, and then comes back a step at a time. That ends below a half and
 * stays there: a step is taken back only under a quarter, and at most doubles the share.
 */
unsigned bp_judge_load(struct bp_nmi_load *load, uint64_t start, uint64_t end, unsigned throttle)
{
    const uint64_t cost = end - start;
    const uint64_t window = end - load->window_start;

    /* One slow NMI, say one that a hypervisor interrupted, must not stand for all the others. */
    load->time += TIMED_ONE_IN * (cost < load->last_cost ? cost : load->last_cost);
    load->last_cost = cost;
    load->untimed = TIMED_ONE_IN - 1;
    if (window < load->window_length)
        return throttle;

    const uint64_t time = load->time;

    load->time = 0;
    load->window_start = end;
    if (time < window / 4 && throttle > 0)
        throttle--;
    if (time > window / 2)
        throttle += time > window - window / 8 ? SWAMPED_STEP : 1;
    return throttle < THROTTLE_MAX ? throttle : THROTTLE_MAX;
}

void bp_set_throttle(struct bp_cpu *cpu, unsigned throttle)
{
    const uint64_t number = throttle;

    if (throttle == cpu->throttle)
        return;
    cpu->throttle = (uint8_t)throttle;
    BP_FOR_EACH_COUNTER(counter, cpu, cpu->sampling)
    bp_plan_period(cpu, counter);
    bp_write_record(cpu, NULL, BP_MASK_THROTTLE, &number, NULL);
}
