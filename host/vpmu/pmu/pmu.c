/* Sends each register access to the unit that has the register. */
#include "host/vpmu/pmu/units.h"

constexpr int X2APIC_STRIDE = 16;

/* The family, not the CPU, bounds each range: a counter that the CPU lacks must raise #GP. */
enum {
    LAST_COUNTER = BP_X86_MAX_COUNTERS - 1,
    LAST_LEGACY = BP_AMD_LEGACY_COUNTERS - 1,
    LAST_FIXED = BP_INTEL_FIXED_COUNTERS - 1,
    LAST_LVT = BP_APIC_EXTENDED_LVT(BP_APIC_EXTENDED_LVTS - 1),
};

/* APERF keeps step with MPERF: a kernel reads both at each tick, and must not pay for cycles. */
static bool access_clock(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    access->value = vpmu_cpu_total(pmu->cpu, VPMU_CLOCK, VPMU_IN_ALL_MODES);
    return true;
}

static bool access_x2apic(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    const uint32_t offset = (access->msr - BP_MSR_X2APIC(0)) * X2APIC_STRIDE;

    return access->write ? vpmu_pmu_write_apic(pmu, offset, access->value)
                         : vpmu_pmu_read_apic(pmu, offset, &access->value);
}

static const struct msr_range {
    uint32_t first, last;
    bool (*access)(struct vpmu_pmu *pmu, struct vpmu_msr_access *access);
    bool can_fail; /* under VPMU_FAULT_MSR_GP for every MSR */
} ranges[] = {
    {BP_MSR_MPERF, BP_MSR_APERF, access_clock, false},
    {BP_MSR_X2APIC(BP_APIC_LVT_COUNTERS), BP_MSR_X2APIC(BP_APIC_LVT_COUNTERS), access_x2apic,
     false},
    {BP_MSR_X2APIC(BP_APIC_EXTENDED_FEATURES), BP_MSR_X2APIC(LAST_LVT), access_x2apic, false},
    {BP_MSR_AMD_SELECT(0), BP_MSR_AMD_COUNTER(LAST_COUNTER), vpmu_amd_access, true},
    {BP_MSR_AMD_GLOBAL_STATUS, BP_MSR_AMD_GLOBAL_CLEAR, vpmu_amd_access, true},
    {BP_MSR_AMD_LEGACY_SELECT(0), BP_MSR_AMD_LEGACY_COUNTER(LAST_LEGACY), vpmu_amd_access, true},
    {BP_MSR_IBS_FETCH_CTL, BP_MSR_IBS_FETCH_CTL2, vpmu_ibs_access, true},
    {BP_MSR_INTEL_SELECT(0), BP_MSR_INTEL_SELECT(LAST_COUNTER), vpmu_intel_access, true},
    {BP_MSR_INTEL_COUNTER(0), BP_MSR_INTEL_COUNTER(LAST_COUNTER), vpmu_intel_access, true},
    {BP_MSR_INTEL_WIDE_COUNTER(0), BP_MSR_INTEL_WIDE_COUNTER(LAST_COUNTER), vpmu_intel_access,
     true},
    {BP_MSR_INTEL_FIXED_COUNTER(0), BP_MSR_INTEL_FIXED_COUNTER(LAST_FIXED), vpmu_intel_access,
     true},
    {BP_MSR_INTEL_CAPABILITIES, BP_MSR_INTEL_CAPABILITIES, vpmu_intel_access, true},
    {BP_MSR_INTEL_FIXED_CONTROL, BP_MSR_INTEL_GLOBAL_IN_USE, vpmu_intel_access, true},
};

static const struct msr_range *range_of(uint32_t msr)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        if (msr >= ranges[i].first && msr <= ranges[i].last)
            return &ranges[i];
    }
    return nullptr;
}

bool vpmu_is_pmu_msr(uint32_t msr)
{
    return range_of(msr) != nullptr;
}

static bool access_msr(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    const struct msr_range *range = range_of(access->msr);
    const struct vpmu_faults *faults = pmu->faults;

    if (vpmu_fault_hits(faults, VPMU_FAULT_MSR_GP, access->msr) &&
        (range->can_fail || faults->value[VPMU_FAULT_MSR_GP] == access->msr))
        return false;
    return range->access(pmu, access);
}

bool vpmu_pmu_read_msr(struct vpmu_pmu *pmu, uint32_t msr, uint64_t *value)
{
    struct vpmu_msr_access access = {.msr = msr};
    const bool done = access_msr(pmu, &access);

    *value = access.value;
    return done;
}

bool vpmu_pmu_write_msr(struct vpmu_pmu *pmu, uint32_t msr, uint64_t value)
{
    struct vpmu_msr_access access = {.msr = msr, .write = true, .value = value};

    return access_msr(pmu, &access);
}

bool vpmu_pmu_rdpmc(struct vpmu_pmu *pmu, uint32_t index, uint64_t *value)
{
    const uint32_t fixed = index - BP_RDPMC_FIXED;

    if (index < pmu->caps->counters)
        *value = vpmu_counter_read(&pmu->counters[index]);
    else if (fixed < BP_INTEL_FIXED_COUNTERS && (pmu->caps->fixed_counters & BP_BIT(fixed)))
        *value = vpmu_counter_read(&pmu->counters[BP_X86_MAX_COUNTERS + fixed]);
    else
        return false;
    return true;
}

void vpmu_pmu_reset(struct vpmu_pmu *pmu, struct vpmu_cpu *cpu, const struct bp_x86_caps *caps,
                    const struct vpmu_faults *faults)
{
    pmu->cpu = cpu;
    pmu->caps = caps;
    pmu->faults = faults;
    vpmu_interrupts_reset(pmu);
    vpmu_counters_reset(pmu);
    vpmu_ibs_reset(pmu);
}
