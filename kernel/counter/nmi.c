/* Hands an NMI to the PMUs: at once, or as soon as the core is not at work. */
#include "kernel/counter/core.h"

static BP_OFF_HOT_PATH bool ask_samplers(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    const bool timed = cpu->nmi_load.untimed < 0;
    const uint64_t start = timed ? cpu->hal.run_clock() : 0;
    bool handled = false;

    for (unsigned i = 0; cpu->samplers >> i; i++) {
        if (cpu->samplers >> i & 1)
            handled |= cpu->pmus[i]->overflow(cpu, interrupted);
    }
    if (timed)
        bp_set_throttle(cpu,
                        bp_judge_load(&cpu->nmi_load, start, cpu->hal.run_clock(), cpu->throttle));
    return handled;
}

static inline bool serve_nmi(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    if (--cpu->nmi_load.untimed < 0 || !BP_FOR_SPEED || !cpu->sole_sampler)
        return ask_samplers(cpu, interrupted);
    return cpu->sole_sampler->overflow(cpu, interrupted);
}

bool bp_nmi(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    if (!cpu->samplers)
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
        serve_nmi(cpu, &frame);
        BP_NMI_FENCE();
        cpu->busy = false;
    }
}
