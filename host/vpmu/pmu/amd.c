/* The MSRs of AMD's core counters: legacy, extended and PerfMonV2. */
#include "host/vpmu/pmu/units.h"

static bool access_global(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    switch (access->msr) {
    case BP_MSR_AMD_GLOBAL_STATUS:
        return vpmu_answer(access, pmu->global_status);
    case BP_MSR_AMD_GLOBAL_CONTROL:
        return vpmu_access_global_control(pmu, access);
    case BP_MSR_AMD_GLOBAL_CLEAR:
        return vpmu_access_global_clear(pmu, access);
    default:
        return false;
    }
}

bool vpmu_amd_access(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    const struct bp_x86_caps *caps = pmu->caps;
    const uint32_t msr = access->msr;
    const bool extended = caps->features & BP_X86_EXTENDED_COUNTERS;

    if (!bp_x86_is_amd(caps))
        return false;
    for (unsigned n = 0; n < caps->counters; n++) {
        /* The legacy registers are the first extended ones, under other numbers. */
        const bool legacy = n < BP_AMD_LEGACY_COUNTERS;

        if ((extended && msr == BP_MSR_AMD_SELECT(n)) ||
            (legacy && msr == BP_MSR_AMD_LEGACY_SELECT(n)))
            return vpmu_access_select(&pmu->counters[n], access);
        if ((extended && msr == BP_MSR_AMD_COUNTER(n)) ||
            (legacy && msr == BP_MSR_AMD_LEGACY_COUNTER(n)))
            return vpmu_access_count(&pmu->counters[n], access);
    }
    return (caps->features & BP_X86_PERFMON_V2) && access_global(pmu, access);
}
