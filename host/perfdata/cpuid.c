/* Between perf's name for a CPU and the signature that CPUID gives. */
#include "host/perfdata/cpuid.h"

#include <glib.h>

#include "hal/x86/registers.h"

enum {
    BASE_FAMILY_MAX = 15,
    MODELS_IN_BASE = 16,
    NAME_PARTS = 4,
};

void perfdata_parse_cpuid(const char *text, struct bp_pmu_report *pmu)
{
    g_auto(GStrv) parts = g_strsplit(text, ",", NAME_PARTS);

    if (g_strv_length(parts) != NAME_PARTS)
        return;

    const uint64_t family = g_ascii_strtoull(parts[1], nullptr, 10);
    const uint64_t model = g_ascii_strtoull(parts[2], nullptr, 10);
    const uint64_t base_family = MIN(family, BASE_FAMILY_MAX);

    memcpy(pmu->vendor, parts[0], MIN(strlen(parts[0]), sizeof pmu->vendor));
    pmu->signature = BP_FIELD_MAKE(BP_CPUID_EAX_FAMILY, base_family) |
                     BP_FIELD_MAKE(BP_CPUID_EAX_EXTENDED_FAMILY, family - base_family) |
                     BP_FIELD_MAKE(BP_CPUID_EAX_MODEL, model % MODELS_IN_BASE) |
                     BP_FIELD_MAKE(BP_CPUID_EAX_EXTENDED_MODEL, model / MODELS_IN_BASE) |
                     BP_FIELD_MAKE(BP_CPUID_EAX_STEPPING, g_ascii_strtoull(parts[3], nullptr, 10));
}

char *perfdata_format_cpuid(const struct bp_pmu_report *pmu)
{
    const unsigned family = BP_FIELD_GET(pmu->signature, BP_CPUID_EAX_FAMILY) +
                            BP_FIELD_GET(pmu->signature, BP_CPUID_EAX_EXTENDED_FAMILY);
    const unsigned model =
        BP_FIELD_GET(pmu->signature, BP_CPUID_EAX_MODEL) +
        BP_FIELD_GET(pmu->signature, BP_CPUID_EAX_EXTENDED_MODEL) * MODELS_IN_BASE;
    const unsigned stepping = BP_FIELD_GET(pmu->signature, BP_CPUID_EAX_STEPPING);

    return g_strdup_printf("%.*s,%u,%u,%u", (int)sizeof pmu->vendor, pmu->vendor, family, model,
                           stepping);
}
