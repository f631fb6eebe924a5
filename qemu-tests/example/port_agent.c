/* A port with the agent and call chains: the host chooses what is measured, and when. */
#include <bareperf.h>

#include "kernel.h"

enum {
    RAM_START = 1 << 20,
    RAM_END = 16 << 20
};

static _Alignas(BP_AREA_ALIGNMENT) char area[BP_AREA_SIZE(1, 1024 * 1024)];
static struct bp_system system;
static struct bp_cpu cpu;
static struct bp_x86 x86;
static struct bp_agent agent;

void handle_nmi(const struct trap *trap)
{
    /* The interrupted code was using the same stack, just above the trap. */
    bp_x86_nmi(&cpu, &(struct bp_frame){trap->eip, (uintptr_t)(trap + 1), trap->ebp, true});
}

void handle_protection_fault(struct trap *trap)
{
    trap->eip = bp_x86_fix_fault(trap->eip);
    if (!trap->eip)
        __builtin_trap(); /* the kernel's own fault */
}

static struct bp_range readable(uintptr_t address, bool kernel)
{
    if (!kernel || address < RAM_START || address >= RAM_END)
        return (struct bp_range){0, 0};
    return (struct bp_range){RAM_START, RAM_END};
}

static enum bp_status probe(void *report, size_t *size)
{
    *size = sizeof(struct bp_probe);
    return bp_x86_probe(&cpu, report);
}

void run_profiled(void)
{
    static const struct bp_port port = {.readable = readable};
    static const struct bp_agent_port services = {.probe = probe};
    static const struct bp_setup setup = {.port = &port,
                                          .area = area,
                                          .area_size = sizeof area,
                                          .cpus = 1,
                                          .clock_hz = TSC_HZ,
                                          .build_id = {build_id, sizeof build_id}};

    if (bp_init(&system, &setup) != BP_OK)
        return;
    bp_cpu_init(&cpu, &system, 0);
    bp_x86_init(&x86, &cpu, LOCAL_APIC);
    bp_agent_init(&agent, &system, &services);
    /* This kernel has no timer and no threads, so its main loop serves as both. */
    for (;;) {
        do_some_work();
        bp_tick(&cpu, &(struct bp_frame){.pc = (uintptr_t)run_profiled, .kernel = true});
        if (bp_agent_has_work(&agent))
            bp_agent_poll(&agent);
    }
}
