/* The CPUID bits that announce the PMU. */
#include "host/vpmu/pmu/pmu.h"

constexpr uint32_t ALL = UINT32_MAX;
#define MODELLED_IBS_CAPS                                                                          \
    (BP_IBS_CAPS_DEFAULT | BP_IBS_CAP_OP_COUNT | BP_IBS_CAP_COUNT_OPS | BP_IBS_CAP_BRANCH_TARGET | \
     BP_IBS_CAP_WIDE_OP_COUNT | BP_IBS_CAP_RIP_INVALID | BP_IBS_CAP_FUSED_BRANCH |                 \
     BP_IBS_CAP_FETCH_EXTENDED | BP_IBS_CAP_ZEN4 | BP_IBS_CAP_LOAD_LATENCY | BP_IBS_CAP_PAGE_SIZE)

/* The bits that come from the model. Left out is whatever a driver would then find missing. */
static const struct modelled_leaf {
    uint32_t leaf;
    struct bp_cpuid bits;
} modelled[] = {
    {BP_CPUID_FEATURES, {.ecx = BP_CPUID_ECX_PERF_CAPABILITIES}},
    {BP_CPUID_POWER, {.ecx = BP_CPUID_ECX_MPERF}},
    {BP_CPUID_STRUCTURED, {.edx = BP_CPUID_EDX_HYBRID}},
    {BP_CPUID_INTEL_PERFMON, {ALL, ALL, ALL, ALL}},
    {BP_CPUID_EXTENDED_FEATURES,
     {.ecx = BP_CPUID_ECX_EXTENDED_APIC | BP_CPUID_ECX_IBS | BP_CPUID_ECX_EXTENDED_COUNTERS}},
    {BP_CPUID_IBS, {.eax = MODELLED_IBS_CAPS}},
    {BP_CPUID_AMD_PERFMON, {.eax = BP_CPUID_EAX_PERFMON_V2, .ebx = BP_CPUID_EBX_CORE_COUNTERS}},
};

static const struct bp_cpuid *modelled_bits(uint32_t leaf)
{
    for (size_t i = 0; i < G_N_ELEMENTS(modelled); i++) {
        if (modelled[i].leaf == leaf)
            return &modelled[i].bits;
    }
    return nullptr;
}

bool vpmu_is_pmu_leaf(uint32_t leaf)
{
    return modelled_bits(leaf) != nullptr;
}

static void blend(uint32_t *into, uint32_t from, uint32_t bits)
{
    *into = (*into & ~bits) | (from & bits);
}

void vpmu_amend_cpuid(const struct vpmu_cpu_model *model, uint32_t leaf, uint32_t subleaf,
                      struct bp_cpuid *answer)
{
    const struct bp_cpuid *bits = modelled_bits(leaf);
    const struct vpmu_leaf given = vpmu_cpu_model_leaf(model, leaf, 0);

    /* The other leaves have no subleaves, and ignore ECX. */
    if (!bits || (leaf == BP_CPUID_STRUCTURED && subleaf != 0))
        return;
    blend(&answer->eax, given.eax, bits->eax);
    blend(&answer->ebx, given.ebx, bits->ebx);
    blend(&answer->ecx, given.ecx, bits->ecx);
    blend(&answer->edx, given.edx, bits->edx);
    /* The TSC runs on while other CPUs have their turns, so every model needs a clock of its own.
     */
    if (leaf == BP_CPUID_POWER)
        answer->ecx |= BP_CPUID_ECX_MPERF;
    else if (leaf == BP_CPUID_INTEL_PERFMON)
        answer->eax = BP_FIELD_SET(answer->eax, BP_CPUID_EAX_COUNTERS, model->caps.counters);
    else if (leaf == BP_CPUID_AMD_PERFMON && (model->caps.features & BP_X86_PERFMON_V2))
        answer->ebx = BP_FIELD_SET(answer->ebx, BP_CPUID_EBX_CORE_COUNTERS, model->caps.counters);
}
