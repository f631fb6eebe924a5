/* Reads CPUID once into a capability struct, so that later code serves both vendors. */
#include "hal/x86/caps.h"

#include "hal/amd-ibs/registers.h"
#include "hal/x86/registers.h"

enum {
    FAMILY_P6 = 0x6,
    FAMILY_EXTENDED = 0xF,
    CORE2_FIXED_COUNTERS = 3,
};

struct cpuid_reader {
    bp_cpuid_fn *cpuid;
    const void *context;
    struct bp_cpuid answer;
};

/* A leaf past the highest reads as zeros here. Intel's CPUs would repeat their highest. */
static const struct bp_cpuid *read_leaf(struct cpuid_reader *reader, uint32_t leaf)
{
    reader->answer.eax = 0;
    reader->cpuid(reader->context, leaf & BP_CPUID_EXTENDED, &reader->answer);
    const uint32_t highest = reader->answer.eax;

    reader->answer = (struct bp_cpuid){0};
    if (leaf <= highest)
        reader->cpuid(reader->context, leaf, &reader->answer);
    return &reader->answer;
}

static void read_identity(struct bp_x86_caps *caps, struct cpuid_reader *reader)
{
    const struct bp_cpuid *leaf = read_leaf(reader, BP_CPUID_FEATURES);

    caps->model = BP_FIELD_GET(leaf->eax, BP_CPUID_EAX_MODEL);
    caps->family = BP_FIELD_GET(leaf->eax, BP_CPUID_EAX_FAMILY);
    if (caps->family >= FAMILY_P6)
        caps->model |= BP_FIELD_GET(leaf->eax, BP_CPUID_EAX_EXTENDED_MODEL) << 4;
    if (caps->family == FAMILY_EXTENDED)
        caps->family += BP_FIELD_GET(leaf->eax, BP_CPUID_EAX_EXTENDED_FAMILY);

    if (BP_WITH_PROBE) {
        caps->stepping = BP_FIELD_GET(leaf->eax, BP_CPUID_EAX_STEPPING);
        if (leaf->edx & BP_CPUID_EDX_APIC)
            caps->features |= BP_X86_APIC;
        if (leaf->ecx & BP_CPUID_ECX_X2APIC)
            caps->features |= BP_X86_X2APIC;
    }
    if (leaf->ecx & BP_CPUID_ECX_HYPERVISOR)
        caps->features |= BP_X86_HYPERVISOR;
    if (!BP_SMALLEST && (read_leaf(reader, BP_CPUID_POWER)->ecx & BP_CPUID_ECX_MPERF))
        caps->features |= BP_X86_MPERF;
}

uint16_t bp_x86_ibs_errata(unsigned family, unsigned model)
{
    static const struct {
        uint8_t family;
        uint8_t first_model;
        uint8_t last_model;
        uint16_t errata;
    } affected[] = {
        {0x10, 0x00, 0xFF, BP_ERRATUM_IBS_NO_LVT | BP_ERRATUM_IBS_STUCK_NMI},
        {0x15, 0x00, 0x1F, BP_ERRATUM_IBS_STICKY_DATA3 | BP_ERRATUM_IBS_FETCH_START},
        {0x16, 0x00, 0xFF, BP_ERRATUM_IBS_FETCH_RESET},
        {0x17, 0x00, 0xFF, BP_ERRATUM_IBS_FETCH_RESET},
        {0x18, 0x00, 0xFF, BP_ERRATUM_IBS_FETCH_RESET},
        {0x19, 0x00, 0x0F,
         BP_ERRATUM_IBS_FETCH_ZERO | BP_ERRATUM_IBS_ICACHE_MISS | BP_ERRATUM_IBS_STALE_DATA2 |
             BP_ERRATUM_IBS_PAGE_SIZE | BP_ERRATUM_IBS_LINE_STATE},
        {0x19, 0x20, 0x5F, BP_ERRATUM_IBS_LINE_STATE},
    };

    for (unsigned i = 0; i < sizeof affected / sizeof *affected; i++) {
        if (family == affected[i].family && model >= affected[i].first_model &&
            model <= affected[i].last_model)
            return affected[i].errata;
    }
    return 0;
}

static void read_ibs_caps(struct bp_x86_caps *caps, struct cpuid_reader *reader, bool offered)
{
    const uint32_t ibs = read_leaf(reader, BP_CPUID_IBS)->eax;

    if (offered) {
        caps->ibs = ibs & BP_IBS_CAP_VALID ? ibs : BP_IBS_CAPS_DEFAULT;
        caps->errata = bp_x86_ibs_errata(caps->family, caps->model);
    } else if (BP_WITH_PROBE && (ibs & BP_IBS_CAP_VALID)) {
        caps->features |= BP_X86_IBS_HIDDEN;
    }
}

static void read_amd(struct bp_x86_caps *caps, struct cpuid_reader *reader)
{
    const uint32_t features = read_leaf(reader, BP_CPUID_EXTENDED_FEATURES)->ecx;

    if (BP_WITH_IBS)
        read_ibs_caps(caps, reader, features & BP_CPUID_ECX_IBS);

    /* The legacy counters have no feature bit. */
    caps->counters = BP_AMD_LEGACY_COUNTERS;
    caps->counter_bits = BP_AMD_COUNTER_BITS;
    if (!(features & BP_CPUID_ECX_EXTENDED_COUNTERS))
        return;
    caps->features |= BP_X86_EXTENDED_COUNTERS;
    caps->counters = BP_AMD_EXTENDED_COUNTERS;

    const struct bp_cpuid *perfmon = read_leaf(reader, BP_CPUID_AMD_PERFMON);
    if (perfmon->eax & BP_CPUID_EAX_PERFMON_V2) {
        caps->features |= BP_X86_PERFMON_V2;
        caps->counters = BP_FIELD_GET(perfmon->ebx, BP_CPUID_EBX_CORE_COUNTERS);
    }
}

static void read_intel(struct bp_x86_caps *caps, struct cpuid_reader *reader)
{
    if (BP_WITH_PROBE && (read_leaf(reader, BP_CPUID_STRUCTURED)->edx & BP_CPUID_EDX_HYBRID))
        caps->features |= BP_X86_HYBRID;

    const struct bp_cpuid *leaf = read_leaf(reader, BP_CPUID_INTEL_PERFMON);
    const unsigned known_events = BP_FIELD_GET(leaf->eax, BP_CPUID_EAX_EVENT_BITS);
    unsigned fixed = BP_FIELD_GET(leaf->edx, BP_CPUID_EDX_FIXED_COUNTERS);

    caps->intel_version = BP_FIELD_GET(leaf->eax, BP_CPUID_EAX_PERFMON_VERSION);
    if (caps->intel_version == 0)
        return;
    caps->counters = BP_FIELD_GET(leaf->eax, BP_CPUID_EAX_COUNTERS);
    caps->counter_bits = BP_FIELD_GET(leaf->eax, BP_CPUID_EAX_COUNTER_BITS);
    caps->missing_events = leaf->ebx;
    if (known_events < BP_INTEL_ARCH_EVENTS)
        caps->missing_events |= ~0U << known_events;
    if (!BP_X86_WITH_FIXED || caps->intel_version == 1)
        return;

    caps->fixed_bits = BP_FIELD_GET(leaf->edx, BP_CPUID_EDX_FIXED_BITS);
    /* Core 2 has fixed counters, and says that it has none. A hypervisor means what it says. */
    if (fixed == 0 && caps->intel_version < 5 && !(caps->features & BP_X86_HYPERVISOR)) {
        fixed = CORE2_FIXED_COUNTERS;
        caps->fixed_bits = caps->counter_bits;
    }
    const uint32_t listed = caps->intel_version >= 5 ? leaf->ecx : 0;
    caps->fixed_counters = (((1U << fixed) - 1) | listed) & ((1U << BP_INTEL_FIXED_COUNTERS) - 1);
}

void bp_x86_read_caps(struct bp_x86_caps *caps, bp_cpuid_fn *cpuid, const void *context)
{
    struct cpuid_reader reader = {.cpuid = cpuid, .context = context};
    const uint32_t vendor = read_leaf(&reader, BP_CPUID_VENDOR)->ebx;

    *caps = (struct bp_x86_caps){0};
    read_identity(caps, &reader);
    if (vendor == BP_CPUID_EBX_INTEL) {
        caps->vendor = BP_X86_INTEL;
        if (BP_WITH_INTEL)
            read_intel(caps, &reader);
    } else if (vendor == BP_CPUID_EBX_AMD || vendor == BP_CPUID_EBX_HYGON) {
        caps->vendor = vendor == BP_CPUID_EBX_AMD ? BP_X86_AMD : BP_X86_HYGON;
        if (BP_WITH_AMD && caps->family >= FAMILY_P6)
            read_amd(caps, &reader);
    }
    if (caps->counters > BP_X86_MAX_COUNTERS)
        caps->counters = BP_X86_MAX_COUNTERS;
}
