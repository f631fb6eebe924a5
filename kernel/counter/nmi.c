/* Hands an NMI to the PMUs, and throttles sampling if NMIs crowd out the work. */
#include "kernel/counter/core.h"

enum {
    THROTTLE_MAX = 15, /* BP_PERIOD_MAX, stretched so far, still fits counter->left */
};

/* Halving a period at most doubles the share of NMIs, so the two limits cannot oscillate. */
static __attribute__((noinline)) void judge_load(struct bp_cpu *cpu, uint64_t now)
{
    const uint64_t window = now - cpu->window_end + cpu->window_length;
    const uint32_t before = cpu->throttle;

    if (cpu->nmi_time > window / 2 && cpu->throttle < THROTTLE_MAX)
        cpu->throttle++;
    else if (cpu->nmi_time < window / 4 && cpu->throttle > 0)
        cpu->throttle--;
    cpu->nmi_time = 0;
    cpu->window_end = now + cpu->window_length;
    if (cpu->throttle == before)
        return;

    const uint64_t throttle = cpu->throttle;
    struct bp_record record = {.kind = BP_MASK_THROTTLE, .number_count = 1, .numbers = &throttle};

    bp_write_record(cpu, cpu->task, &record, BP_RANK_RESERVED);
}

bool bp_nmi(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    const struct bp_pmu *const *pmu = cpu->samplers;
    bool handled = false;

    if (!*pmu)
        return false;
    if (cpu->busy) {
        cpu->put_off_pc = interrupted->pc;
        cpu->nmi_put_off = true;
        return true;
    }

    cpu->nmi_time -= cpu->hal.run_clock();
    do
        handled |= (*pmu)->overflow(cpu, interrupted);
    while (*++pmu);

    const uint64_t now = cpu->hal.run_clock();

    cpu->nmi_time += now;
    if (now >= cpu->window_end)
        judge_load(cpu, now);
    return handled;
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

        for (const struct bp_pmu *const *pmu = cpu->samplers; *pmu; pmu++)
            (*pmu)->overflow(cpu, &frame);
        BP_NMI_FENCE();
        cpu->busy = false;
    }
}
