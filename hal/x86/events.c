/* The event table. */
#include "hal/x86/events.h"

#include "hal/x86/registers.h"

/* CPUs that share event codes. */
enum generation {
    PRE_ZEN = 1 << 0,
    ZEN1 = 1 << 1,
    ZEN2 = 1 << 2, /* and Zen 3 */
    ZEN4 = 1 << 3, /* and all that follow */
    INTEL = 1 << 4,
    SKYLAKE = 1 << 5,
    ZEN = ZEN1 | ZEN2 | ZEN4,
    AMD = PRE_ZEN | ZEN,
};

/* A hardware event's key is its number. A cache event's has its three fields side by side. */
#define CACHE_KEY(cache, operation, result) (1 << 6 | (result) << 5 | (operation) << 3 | (cache))
#define CACHE(cache, operation, result) \
    CACHE_KEY(BP_CACHE_##cache, BP_CACHE_##operation, BP_CACHE_##result)
#define CONFIG_CACHE BP_BITS(2, 0)
#define CONFIG_OPERATION BP_BITS(9, 8)
#define CONFIG_RESULT BP_BIT(16)
#define NO_KEY (~0U)

#define RAW_FIELDS                                                               \
    (BP_SELECT_EVENT | BP_SELECT_UNIT_MASK | BP_SELECT_EDGE | BP_SELECT_INVERT | \
     BP_SELECT_THRESHOLD)

/* As in perf, these are the driver's to set, and a raw event's are ignored. */
#define DRIVER_FIELDS                                                                  \
    (BP_SELECT_USER | BP_SELECT_KERNEL | BP_SELECT_PIN_CONTROL | BP_SELECT_INTERRUPT | \
     BP_SELECT_ENABLE)

static const struct event_code {
    uint32_t key : 8;
    uint32_t generations : 7;
    uint32_t event : 9;
    uint32_t unit_mask : 8;
} event_codes[] = {
    {BP_CYCLES, AMD, BP_AMD_EVENT_CYCLES, 0x00},
    {BP_CYCLES, INTEL, BP_INTEL_EVENT_CYCLES, 0x00},
    {BP_INSTRUCTIONS, AMD | INTEL, BP_AMD_EVENT_INSTRUCTIONS, 0x00},

#if BP_WITH_ALL_EVENTS
    {BP_BRANCHES, AMD, BP_AMD_EVENT_BRANCHES, 0x00},
    {BP_BRANCH_MISSES, AMD, BP_AMD_EVENT_BRANCH_MISSES, 0x00},
    {CACHE(BRANCH, READ, ACCESS), AMD, BP_AMD_EVENT_BRANCHES, 0x00},
    {CACHE(BRANCH, READ, MISS), AMD, BP_AMD_EVENT_BRANCH_MISSES, 0x00},
    {CACHE(L1D, READ, ACCESS), AMD, 0x40, 0x00},
    {CACHE(L1I, READ, ACCESS), AMD, 0x80, 0x00},
    {CACHE(L1I, READ, MISS), AMD, 0x81, 0x00},

    {BP_CACHE_REFERENCES, PRE_ZEN, 0x7D, 0x07},
    {BP_CACHE_MISSES, PRE_ZEN, 0x7E, 0x07},
    {BP_STALLED_FRONTEND, PRE_ZEN, 0xD0, 0x00},
    {BP_STALLED_BACKEND, PRE_ZEN, 0xD1, 0x00},
    {CACHE(L1D, READ, MISS), PRE_ZEN, 0x41, 0x01},
    {CACHE(L1D, PREFETCH, ACCESS), PRE_ZEN, 0x67, 0x02},
    {CACHE(L1D, PREFETCH, MISS), PRE_ZEN, 0x67, 0x01},
    {CACHE(LL, READ, ACCESS), PRE_ZEN, 0x7D, 0x03},
    {CACHE(LL, READ, MISS), PRE_ZEN, 0x7E, 0x03},
    {CACHE(LL, WRITE, ACCESS), PRE_ZEN, 0x7F, 0x01},
    {CACHE(DTLB, READ, ACCESS), PRE_ZEN, 0x40, 0x00},
    {CACHE(DTLB, READ, MISS), PRE_ZEN, 0x46, 0x07},
    {CACHE(ITLB, READ, ACCESS), PRE_ZEN, 0x80, 0x00},
    {CACHE(ITLB, READ, MISS), PRE_ZEN, 0x85, 0x03},

    {BP_CACHE_REFERENCES, ZEN, 0x60, 0xFF},
    {BP_CACHE_MISSES, ZEN, 0x64, 0x09},
    {BP_STALLED_FRONTEND, ZEN1, 0x87, 0x02},
    {BP_STALLED_FRONTEND, ZEN2 | ZEN4, 0xA9, 0x00},
    {BP_STALLED_BACKEND, ZEN1, 0x87, 0x01},
    {BP_REF_CYCLES, ZEN4, 0x120, 0x01},
    {CACHE(L1D, READ, MISS), ZEN, 0x60, 0xC8},
    {CACHE(L1D, PREFETCH, ACCESS), ZEN, 0x5A, 0xFF},
    {CACHE(DTLB, READ, ACCESS), ZEN, 0x45, 0xFF},
    {CACHE(DTLB, READ, MISS), ZEN, 0x45, 0xF0},
    {CACHE(ITLB, READ, ACCESS), ZEN, 0x84, 0x00},
    {CACHE(ITLB, READ, MISS), ZEN, 0x85, 0xFF},

    {BP_BUS_CYCLES, INTEL, 0x3C, 0x01},
    {BP_REF_CYCLES, INTEL, 0x00, 0x03},
    {BP_CACHE_REFERENCES, INTEL, 0x2E, 0x4F},
    {BP_CACHE_MISSES, INTEL, 0x2E, 0x41},
    {BP_BRANCHES, INTEL, 0xC4, 0x00},
    {BP_BRANCH_MISSES, INTEL, 0xC5, 0x00},
    {CACHE(BRANCH, READ, ACCESS), INTEL, 0xC4, 0x00},
    {CACHE(BRANCH, READ, MISS), INTEL, 0xC5, 0x00},

    {CACHE(L1D, READ, ACCESS), SKYLAKE, 0xD0, 0x81},
    {CACHE(L1D, READ, MISS), SKYLAKE, 0x51, 0x01},
    {CACHE(L1D, WRITE, ACCESS), SKYLAKE, 0xD0, 0x82},
    {CACHE(L1I, READ, MISS), SKYLAKE, 0x83, 0x02},
    {CACHE(DTLB, READ, ACCESS), SKYLAKE, 0xD0, 0x81},
    {CACHE(DTLB, READ, MISS), SKYLAKE, 0x08, 0x0E},
    {CACHE(DTLB, WRITE, ACCESS), SKYLAKE, 0xD0, 0x82},
    {CACHE(DTLB, WRITE, MISS), SKYLAKE, 0x49, 0x0E},
    {CACHE(ITLB, READ, ACCESS), SKYLAKE, 0x85, 0x20},
    {CACHE(ITLB, READ, MISS), SKYLAKE, 0x85, 0x0E},
#endif
};

static unsigned generations_of(const struct bp_x86_caps *caps)
{
    static const uint8_t skylake_models[] = {0x4E, 0x55, 0x5E, 0x8E, 0x9E, 0xA5, 0xA6};

    if (!BP_WITH_ALL_EVENTS)
        return bp_x86_is_intel(caps) ? INTEL : AMD;
    if (bp_x86_is_intel(caps)) {
        for (unsigned i = 0; i < sizeof skylake_models; i++) {
            if (caps->family == 6 && caps->model == skylake_models[i])
                return INTEL | SKYLAKE;
        }
        return INTEL;
    }
    if (caps->family < 0x17)
        return PRE_ZEN;
    if ((caps->features & BP_X86_PERFMON_V2) || caps->family > 0x19)
        return ZEN4;
    if (caps->family == 0x19)
        return ZEN2;
    const bool first = caps->model < 0x30 || (caps->model >= 0x50 && caps->model < 0x60);
    return first || caps->family == 0x18 ? ZEN1 : ZEN2;
}

static unsigned key_of(const struct bp_x86_caps *caps, const struct bp_event *event)
{
    /* For each hardware event, its bit in missing_events. */
    static const uint8_t architectural[BP_HARDWARE_EVENTS] = {
        [BP_CYCLES] = 1 << BP_INTEL_ARCH_CYCLES,
        [BP_INSTRUCTIONS] = 1 << BP_INTEL_ARCH_INSTRUCTIONS,
        [BP_CACHE_REFERENCES] = 1 << BP_INTEL_ARCH_LLC_REFERENCES,
        [BP_CACHE_MISSES] = 1 << BP_INTEL_ARCH_LLC_MISSES,
        [BP_BRANCHES] = 1 << BP_INTEL_ARCH_BRANCHES,
        [BP_BRANCH_MISSES] = 1 << BP_INTEL_ARCH_BRANCH_MISSES,
        [BP_BUS_CYCLES] = 1 << BP_INTEL_ARCH_BUS_CYCLES,
    };
    const uint64_t config = event->config;

    if (event->type == BP_TYPE_HARDWARE && config < BP_HARDWARE_EVENTS)
        return BP_WITH_INTEL && (caps->missing_events & architectural[config]) ? NO_KEY : config;
    if (BP_WITH_ALL_EVENTS && event->type == BP_TYPE_CACHE &&
        !(config & ~(CONFIG_CACHE | CONFIG_OPERATION | CONFIG_RESULT)))
        return CACHE_KEY(BP_FIELD_GET(config, CONFIG_CACHE), BP_FIELD_GET(config, CONFIG_OPERATION),
                         BP_FIELD_GET(config, CONFIG_RESULT));
    return NO_KEY;
}

static bool look_up(const struct bp_x86_caps *caps, const struct bp_event *event, uint64_t *select)
{
    const unsigned key = key_of(caps, event);
    const unsigned generations = generations_of(caps);

    for (unsigned i = 0; i < sizeof event_codes / sizeof *event_codes; i++) {
        const struct event_code code = event_codes[i];

        if (code.key == key && (code.generations & generations)) {
            *select = BP_SELECT(code.event, code.unit_mask);
            return true;
        }
    }
    return false;
}

uint32_t bp_x86_event_select(const struct bp_x86_caps *caps, const struct bp_event *event,
                             uint64_t *select)
{
    if (BP_WITH_ALL_EVENTS && event->type == BP_TYPE_RAW) {
        *select = event->config & ~DRIVER_FIELDS;
        /* A reserved bit would raise #GP, and to drop any bit would count something else. */
        if (*select & ~(RAW_FIELDS | (bp_x86_is_intel(caps) ? 0 : BP_SELECT_EVENT_HIGH)))
            return 0;
        /* The same count, without the limits that erratum HSW11 puts on the period. */
        if (bp_x86_is_intel(caps) && *select == BP_INTEL_EVENT_INSTRUCTIONS_PRECISE)
            *select = BP_INTEL_EVENT_INSTRUCTIONS;
    } else if (!look_up(caps, event, select)) {
        return 0;
    }
    return bp_x86_event_slots(caps, *select);
}
