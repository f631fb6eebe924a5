/* Sets up one CPU: its clocks, its PMUs and their NMIs. */
#include "hal/x86/hal.h"

#include "hal/x86/apic.h"
#include "hal/x86/drivers.h"
#include "kernel/counter/freestanding.h"

enum {
    CLOCK_TEST_ROUNDS = 64,
    /* An NMI may be an eighth of a second late: a hypervisor can put its guest aside meanwhile. */
    LATE_NMI_SHARE_OF_SECOND = 8,
};

static void ask_this_cpu(const void *context, uint32_t leaf, struct bp_cpuid *answer)
{
    (void)context;
    bp_x86_cpuid(leaf, 0, answer);
}

static uint64_t read_time(void)
{
    return bp_x86_read_tsc();
}

static uint64_t read_mperf(void)
{
    return bp_x86_read_msr(BP_MSR_MPERF);
}

/* Hypervisors pass on its feature bit, and let the register stand still. */
static bool mperf_runs(const struct bp_x86_caps *caps)
{
    uint64_t before;

    if (!(caps->features & BP_X86_MPERF) || !bp_x86_try_read_msr(BP_MSR_MPERF, &before))
        return false;
    bp_x86_known_loop(CLOCK_TEST_ROUNDS);
    return read_mperf() != before;
}

bool bp_x86_route_nmi(const struct bp_x86 *x86, unsigned lvt)
{
    if (!x86->xapic)
        return bp_x86_try_write_msr(BP_MSR_X2APIC(lvt), BP_APIC_NMI);
    bp_apic_write(x86->xapic, lvt, BP_APIC_NMI);
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through x86->xapic */
void bp_x86_init(struct bp_x86 *x86, struct bp_cpu *cpu, volatile uint32_t *xapic)
{
    struct bp_hal hal = {.now = read_time, .run_clock = read_time};

    memset(x86, 0, sizeof *x86);
    x86->xapic = xapic;
    bp_x86_read_caps(&x86->caps, ask_this_cpu, NULL);
    if (!BP_SMALLEST && mperf_runs(&x86->caps))
        hal.run_clock = read_mperf;
    bp_cpu_set_hal(cpu, &hal, x86);

    bp_x86_report(cpu, bp_x86_set_up_counters(x86));
    bp_cpu_add_pmu(cpu, &bp_x86_counters);
    if (BP_WITH_IBS && x86->caps.ibs) {
        x86->ibs_finding = bp_ibs_set_up(x86);
        if (x86->ibs_finding)
            bp_x86_report(cpu, x86->ibs_finding | BP_FOUND_IBS_UNUSABLE);
        else
            bp_cpu_add_pmu(cpu, &bp_ibs);
    }
    if (cpu->index == 0)
        bp_x86_describe(x86, &cpu->system->control->target.pmu);
}

bool bp_x86_claim_late_nmi(struct bp_cpu *cpu)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);

    if (!x86)
        return false;
    x86->unexplained_nmis++;
    if (x86->claims_all)
        return true;

    const uint64_t patience = cpu->system->control->target.clock_hz / LATE_NMI_SHARE_OF_SECOND;

    if (!x86->last_cause || read_time() - x86->last_cause > patience)
        return false;
    bp_x86_report(cpu, BP_FOUND_LATE_NMI);
    return true;
}
