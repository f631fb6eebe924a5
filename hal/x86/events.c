/* The event table, and the rules on which counter may count what. */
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

/* Cache events are numbered after the hardware events. */
#define CACHE_KEY(cache, operation, result) \
    (BP_HARDWARE_EVENTS + ((cache)*BP_CACHE_OPERATIONS + (operation)) * 2 + (result))
#define CACHE(cache, operation, result) \
    CACHE_KEY(BP_CACHE_##cache, BP_CACHE_##operation, BP_CACHE_##result)
#define CONFIG_CACHE BP_BITS(7, 0)
#define CONFIG_OPERATION BP_BITS(15, 8)
#define CONFIG_RESULT BP_BITS(63, 16)
#define NO_KEY (~0U)

#define RAW_FIELDS                                                               \
    (BP_SELECT_EVENT | BP_SELECT_UNIT_MASK | BP_SELECT_EDGE | BP_SELECT_INVERT | \
     BP_SELECT_THRESHOLD)

static const struct event_code {
    uint32_t key : 6;
    uint32_t generations : 6;
    uint32_t event : 12;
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
    const unsigned cache = BP_FIELD_GET(config, CONFIG_CACHE);
    const unsigned operation = BP_FIELD_GET(config, CONFIG_OPERATION);
    const uint64_t result = BP_FIELD_GET(config, CONFIG_RESULT);

    if (event->type == BP_TYPE_HARDWARE && config < BP_HARDWARE_EVENTS)
        return BP_WITH_INTEL && (caps->missing_events & architectural[config]) ? NO_KEY : config;
    if (BP_WITH_ALL_EVENTS && event->type == BP_TYPE_CACHE && cache < BP_CACHES &&
        operation < BP_CACHE_OPERATIONS && result <= BP_CACHE_MISS)
        return CACHE_KEY(cache, operation, result);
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

bool bp_x86_event_select(const struct bp_x86_caps *caps, const struct bp_event *event,
                         uint64_t *select)
{
    if (BP_WITH_ALL_EVENTS && event->type == BP_TYPE_RAW) {
        /* A reserved bit would raise #GP. As in perf, the driver's own bits are ignored. */
        *select = event->config & (RAW_FIELDS | (bp_x86_is_intel(caps) ? 0 : BP_SELECT_EVENT_HIGH));
    } else if (!look_up(caps, event, select)) {
        return false;
    }
    return bp_x86_event_slots(caps, *select) != 0;
}

/* Family 15h wires each of its units to some of the counters. */
static uint32_t family_15h_slots(uint64_t select)
{
    enum {
        LOW = 0x07,
        HIGH = 0x38,
        ANY = LOW | HIGH,
        EVENT_DTLB_MISS = 0x046,
        EVENTS_PER_UNIT = 16,
    };
    static const uint8_t by_unit[] = {HIGH, HIGH, ANY, ANY, ANY, ANY, LOW, LOW,
                                      LOW,  LOW,  0,   0,   ANY, LOW, 0,   0};

    if (BP_SELECT_EVENT_OF(select) == EVENT_DTLB_MISS)
        return LOW;
    return by_unit[BP_FIELD_GET(select, BP_SELECT_EVENT) / EVENTS_PER_UNIT];
}

static uint32_t intel_slots(const struct bp_x86_caps *caps, uint64_t select, uint32_t general)
{
    static const uint16_t fixed_events[BP_INTEL_FIXED_COUNTERS] = {
        [BP_INTEL_FIXED_INSTRUCTIONS] = BP_INTEL_EVENT_INSTRUCTIONS,
        [BP_INTEL_FIXED_CYCLES] = BP_INTEL_EVENT_CYCLES,
        [BP_INTEL_FIXED_REF_CYCLES] = BP_INTEL_EVENT_REF_CYCLES,
        [BP_INTEL_FIXED_SLOTS] = BP_INTEL_EVENT_SLOTS,
    };
    uint32_t slots = select & BP_SELECT_EVENT ? general : 0;

    for (unsigned n = 0; n < BP_INTEL_FIXED_COUNTERS; n++) {
        if (select == fixed_events[n])
            slots |= (caps->fixed_counters & 1U << n) << BP_X86_FIXED_SLOT(0);
    }
    return slots;
}

uint32_t bp_x86_event_slots(const struct bp_x86_caps *caps, uint64_t select)
{
    const uint32_t even = 0x55;
    const uint32_t general = (1U << caps->counters) - 1;

    if (bp_x86_is_intel(caps))
        return BP_X86_WITH_FIXED ? intel_slots(caps, select, general) : general;
    if (caps->family == 0x15 && (caps->features & BP_X86_EXTENDED_COUNTERS))
        return general & family_15h_slots(select);
    return bp_x86_event_is_paired(caps, select) ? general >> 1 & even : general;
}

bool bp_x86_event_is_paired(const struct bp_x86_caps *caps, uint64_t select)
{
    return BP_WITH_ALL_EVENTS && !bp_x86_is_intel(caps) && caps->family >= 0x17 &&
           (select & (BP_SELECT_EVENT | BP_SELECT_EVENT_HIGH)) == BP_AMD_EVENT_FLOPS;
}
