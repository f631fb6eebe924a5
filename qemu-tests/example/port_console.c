/* The smallest port: a flat profile of one CPU, printed on the console. */
#include <bareperf.h>

#include "kernel.h"

static _Alignas(BP_AREA_ALIGNMENT) char area[BP_AREA_SIZE(1, 64 * 1024)];
static struct bp_system system;
static struct bp_cpu cpu;
static struct bp_x86 x86;
static struct bp_measurement measurement;

void handle_nmi(const struct trap *trap)
{
    bp_x86_nmi(&cpu, &(struct bp_frame){.pc = trap->eip, .kernel = true});
}

void handle_protection_fault(struct trap *trap)
{
    trap->eip = bp_x86_fix_fault(trap->eip);
    if (!trap->eip)
        __builtin_trap(); /* the kernel's own fault */
}

void run_profiled(void)
{
    static const struct bp_port port = {.put_char = console_put};
    static const struct bp_setup setup = {.port = &port,
                                          .area = area,
                                          .area_size = sizeof area,
                                          .cpus = 1,
                                          .clock_hz = TSC_HZ,
                                          .build_id = {build_id, sizeof build_id}};
    static const struct bp_settings settings = {.flags = BP_STREAM, .event_count = 1};
    static const struct bp_event event = {
        .config = BP_INSTRUCTIONS, .flags = BP_EVENT_KERNEL, .period = 10007};

    if (bp_init(&system, &setup) != BP_OK)
        return;
    bp_cpu_init(&cpu, &system, 0);
    bp_x86_init(&x86, &cpu, LOCAL_APIC);
    if (bp_open(&measurement, &system, &settings, &event) != BP_OK)
        return;
    bp_start(&measurement);
    for (int i = 0; i < 50; i++)
        do_some_work();
    bp_stop(&measurement);
    bp_print_blocks(&system);
}
