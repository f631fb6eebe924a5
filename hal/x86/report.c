/* What the host is told of the CPU. */
#include "hal/x86/counters.h"
#include "hal/x86/drivers.h"

static void describe_identity(struct bp_pmu_report *report)
{
    struct bp_cpuid leaf;

    bp_x86_cpuid(BP_CPUID_VENDOR, 0, &leaf);
    __builtin_memcpy(&report->vendor[0], &leaf.ebx, sizeof leaf.ebx);
    __builtin_memcpy(&report->vendor[4], &leaf.edx, sizeof leaf.edx);
    __builtin_memcpy(&report->vendor[8], &leaf.ecx, sizeof leaf.ecx);
    bp_x86_cpuid(BP_CPUID_FEATURES, 0, &leaf);
    report->signature = leaf.eax;

    bp_x86_cpuid(BP_CPUID_EXTENDED, 0, &leaf);
    if (leaf.eax < BP_CPUID_BRAND + BP_CPUID_BRAND_LEAVES - 1)
        return;
    for (unsigned i = 0; i < BP_CPUID_BRAND_LEAVES; i++)
        bp_x86_cpuid(BP_CPUID_BRAND + i, 0, (struct bp_cpuid *)report->brand + i);
}

static uint8_t count_slots(uint32_t slots)
{
    uint8_t count = 0;

    for (; slots; slots >>= 1)
        count += slots & 1;
    return count;
}

void bp_x86_describe(const struct bp_x86 *x86, struct bp_pmu_report *report)
{
    describe_identity(report);
    report->counters = count_slots(x86->usable & BP_X86_GENERAL_SLOTS);
    report->fixed_counters = count_slots(x86->usable >> BP_X86_FIXED_SLOT(0));
    report->counter_width = x86->caps.counter_bits;
    report->ibs_capabilities = BP_WITH_IBS && !x86->ibs_finding ? x86->caps.ibs : 0;
    report->samples_clocks = BP_WITH_SOFTWARE_EVENTS && bp_x86_can_sample_clocks(x86);
}

void bp_x86_report(const struct bp_cpu *cpu, uint32_t findings)
{
    __atomic_fetch_or(&cpu->system->control->target.pmu.findings, findings, __ATOMIC_RELAXED);
}
