/* The MSRs of Intel's architectural performance monitoring, versions 1 to 5. */
#include "host/vpmu/pmu/units.h"

enum version {
    VERSION_GLOBAL = 2,
    VERSION_WIDE_WRITES = 3,
    VERSION_STATUS_SET = 4,
};

constexpr uint64_t SELECT_RESERVED = BP_BITS(63, 32);

static bool access_narrow_count(struct vpmu_counter *counter, struct vpmu_msr_access *access)
{
    access->value = (int64_t)(int32_t)access->value;
    return vpmu_access_count(counter, access);
}

static bool access_wide_count(struct vpmu_counter *counter, struct vpmu_msr_access *access)
{
    return !(access->value & ~counter->mask) && vpmu_access_count(counter, access);
}

static uint64_t fixed_select(enum bp_intel_fixed_counter n, unsigned control)
{
    static const uint16_t events[BP_INTEL_FIXED_COUNTERS] = {
        [BP_INTEL_FIXED_INSTRUCTIONS] = BP_INTEL_EVENT_INSTRUCTIONS,
        [BP_INTEL_FIXED_CYCLES] = BP_INTEL_EVENT_CYCLES,
        [BP_INTEL_FIXED_REF_CYCLES] = BP_INTEL_EVENT_REF_CYCLES,
        [BP_INTEL_FIXED_SLOTS] = BP_INTEL_EVENT_SLOTS,
    };

    return events[n] | (control & BP_INTEL_FIXED_KERNEL ? BP_SELECT_KERNEL | BP_SELECT_ENABLE : 0) |
           (control & BP_INTEL_FIXED_USER ? BP_SELECT_USER | BP_SELECT_ENABLE : 0) |
           (control & BP_INTEL_FIXED_INTERRUPT ? BP_SELECT_INTERRUPT : 0);
}

static bool access_fixed_control(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    uint64_t present = 0;

    if (!access->write)
        return vpmu_answer(access, pmu->fixed_control);
    for (unsigned n = 0; n < BP_INTEL_FIXED_COUNTERS; n++) {
        if (pmu->caps->fixed_counters & BP_BIT(n))
            present |= BP_INTEL_FIXED_CONTROL_MASK << n * BP_INTEL_FIXED_CONTROL_BITS;
    }
    if (access->value & ~present)
        return false;
    pmu->fixed_control = access->value;
    for (unsigned n = 0; n < BP_INTEL_FIXED_COUNTERS; n++)
        vpmu_counter_select(&pmu->counters[BP_X86_MAX_COUNTERS + n],
                            fixed_select(n, access->value >> n * BP_INTEL_FIXED_CONTROL_BITS));
    return true;
}

static uint64_t counters_in_use(const struct vpmu_pmu *pmu)
{
    uint64_t used = 0;

    for (unsigned n = 0; n < VPMU_COUNTERS; n++) {
        const uint64_t sign = n < BP_X86_MAX_COUNTERS ? BP_SELECT_EVENT : BP_SELECT_ENABLE;

        if (pmu->counters[n].select & sign)
            used |= pmu->counters[n].global_bit;
    }
    return used;
}

static bool access_status_set(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    if (!access->write)
        return vpmu_answer(access, 0);
    pmu->global_status |= access->value & vpmu_counters_present(pmu);
    return true;
}

static bool access_global(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    const unsigned version = pmu->caps->intel_version;

    switch (access->msr) {
    case BP_MSR_INTEL_CAPABILITIES:
        return vpmu_answer(access, version >= VERSION_WIDE_WRITES ? BP_INTEL_CAP_WIDE_WRITES : 0);
    case BP_MSR_INTEL_FIXED_CONTROL:
        return access_fixed_control(pmu, access);
    case BP_MSR_INTEL_GLOBAL_STATUS:
        return vpmu_answer(access, pmu->global_status);
    case BP_MSR_INTEL_GLOBAL_CONTROL:
        return !(access->value & ~vpmu_counters_present(pmu)) &&
               vpmu_access_global_control(pmu, access);
    case BP_MSR_INTEL_GLOBAL_CLEAR:
        return vpmu_access_global_clear(pmu, access);
    case BP_MSR_INTEL_GLOBAL_SET:
        return version >= VERSION_STATUS_SET && access_status_set(pmu, access);
    case BP_MSR_INTEL_GLOBAL_IN_USE:
        return version >= VERSION_STATUS_SET && vpmu_answer(access, counters_in_use(pmu));
    default:
        return false;
    }
}

bool vpmu_intel_access(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    const struct bp_x86_caps *caps = pmu->caps;
    const uint32_t msr = access->msr;

    if (caps->vendor != BP_X86_INTEL)
        return false;
    for (unsigned n = 0; n < caps->counters; n++) {
        struct vpmu_counter *counter = &pmu->counters[n];

        if (msr == BP_MSR_INTEL_SELECT(n))
            return !(access->value & SELECT_RESERVED) && vpmu_access_select(counter, access);
        if (msr == BP_MSR_INTEL_COUNTER(n))
            return access_narrow_count(counter, access);
        if (msr == BP_MSR_INTEL_WIDE_COUNTER(n))
            return caps->intel_version >= VERSION_WIDE_WRITES && access_wide_count(counter, access);
    }
    for (unsigned n = 0; n < BP_INTEL_FIXED_COUNTERS; n++) {
        if (msr == BP_MSR_INTEL_FIXED_COUNTER(n) && (caps->fixed_counters & BP_BIT(n)))
            return access_wide_count(&pmu->counters[BP_X86_MAX_COUNTERS + n], access);
    }
    return caps->intel_version >= VERSION_GLOBAL && access_global(pmu, access);
}
