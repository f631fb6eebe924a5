/* Hands an NMI to the PMUs, and throttles sampling if NMIs crowd out the work. */
#include "kernel/counter/core.h"

enum {
    THROTTLE_MAX = 15, /* BP_PERIOD_MAX, stretched so far, still fits counter->left */
    SWAMPED_STEP = 4,  /* doublings at once for a CPU that does next to nothing else */
    TIMED_ONE_IN = 64, /* reading the run clock twice in every NMI would add a sixth to its cost */
};

/* Halving a period at most doubles the share of NMIs, so the two limits cannot oscillate. */
static void judge_load(struct bp_cpu *cpu, uint64_t now)
{
    const uint64_t window = now - cpu->window_end + cpu->window_length;
    const uint32_t before = cpu->throttle;

    if (cpu->nmi_time > window - window / 8 && cpu->throttle + SWAMPED_STEP <= THROTTLE_MAX)
        cpu->throttle += SWAMPED_STEP;
    else if (cpu->nmi_time > window / 2 && cpu->throttle < THROTTLE_MAX)
        cpu->throttle++;
    else if (cpu->nmi_time < window / 4 && cpu->throttle > 0)
        cpu->throttle--;
    cpu->nmi_time = 0;
    cpu->window_end = now + cpu->window_length;
    if (cpu->throttle == before)
        return;
    BP_FOR_EACH_BIT (slot, cpu->sampling)
        bp_plan_period(cpu, &cpu->counters[slot]);

    const uint64_t throttle = cpu->throttle;
    struct bp_record record = {.kind = BP_MASK_THROTTLE, .number_count = 1, .numbers = &throttle};

    bp_write_record(cpu, cpu->task, &record, BP_RANK_RESERVED);
}

/* Out of line, so that its frame is not on the stack while a sample is written. */
static __attribute__((noinline)) void count_nmi_time(struct bp_cpu *cpu, uint64_t start)
{
    const uint64_t now = cpu->hal.run_clock();
    const uint64_t cost = now - start;

    /* One slow NMI, say one that a hypervisor interrupted, must not stand for all the others. */
    cpu->nmi_time += TIMED_ONE_IN * (cost < cpu->nmi_cost ? cost : cpu->nmi_cost);
    cpu->nmi_cost = cost;
    cpu->untimed_nmis = TIMED_ONE_IN - 1;
    if (now >= cpu->window_end)
        judge_load(cpu, now);
}

static BP_OFF_HOT_PATH bool ask_samplers(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    const uint64_t start = cpu->untimed_nmis < 0 ? cpu->hal.run_clock() : 0;
    bool handled = false;

    for (const struct bp_pmu *const *pmu = cpu->samplers; *pmu; pmu++)
        handled |= (*pmu)->overflow(cpu, interrupted);
    if (cpu->untimed_nmis < 0)
        count_nmi_time(cpu, start);
    return handled;
}

static inline bool serve_nmi(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    if (--cpu->untimed_nmis < 0 || cpu->samplers[1] || !BP_FOR_SPEED)
        return ask_samplers(cpu, interrupted);
    return cpu->samplers[0]->overflow(cpu, interrupted);
}

bool bp_nmi(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    if (!cpu->samplers[0])
        return false;
    if (!cpu->busy)
        return serve_nmi(cpu, interrupted);
    cpu->put_off_pc = interrupted->pc;
    cpu->nmi_put_off = true;
    return true;
}

/* The sample keeps its pc. Its callers are those of the call into the core that is now ending. */
void bp_serve_put_off_nmi(struct bp_cpu *cpu)
{
    while (cpu->nmi_put_off) {
        bp_enter(cpu);
        cpu->nmi_put_off = false;

        const struct bp_frame frame = {
            .pc = cpu->put_off_pc,
            .fp = (uintptr_t)__builtin_frame_address(0),
            .kernel = true,
        };

        /* At a short period this overflows the counter again, until the throttle ends that. */
        if (cpu->samplers[0])
            serve_nmi(cpu, &frame);
        BP_NMI_FENCE();
        cpu->busy = false;
    }
}
