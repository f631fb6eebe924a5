/* Gives meaning to event codes. The codes themselves come from the HAL's table. */
#include "host/vpmu/model/event.h"

#include <glib.h>

#include "hal/amd-ibs/registers.h"
#include "hal/x86/events.h"
#include "hal/x86/registers.h"

enum vendors {
    AMD = 1 << 0,
    INTEL = 1 << 1,
    BOTH = AMD | INTEL
};

#define HARDWARE(name) BP_TYPE_HARDWARE, BP_##name
#define CACHE(cache, operation, result) \
    BP_TYPE_CACHE, BP_CACHE_EVENT(BP_CACHE_##cache, BP_CACHE_##operation, BP_CACHE_##result)
#define RAW(event, unit_mask) BP_TYPE_RAW, BP_SELECT(event, unit_mask)

/* Where a CPU has one code for two names, the earlier row says what it counts. */
static const struct meaning {
    enum vpmu_event event;
    enum vendors vendors;
    enum bp_event_type type;
    uint32_t config;
} meanings[] = {
    {VPMU_CYCLES, BOTH, HARDWARE(CYCLES)},
    {VPMU_INSTRUCTIONS, BOTH, HARDWARE(INSTRUCTIONS)},
    {VPMU_BRANCHES, BOTH, HARDWARE(BRANCHES)},
    {VPMU_BRANCH_MISSES, BOTH, HARDWARE(BRANCH_MISSES)},
    {VPMU_CLOCK, BOTH, HARDWARE(BUS_CYCLES)},
    {VPMU_CLOCK, BOTH, HARDWARE(REF_CYCLES)},
    {VPMU_L2_REFERENCES, AMD, HARDWARE(CACHE_REFERENCES)},
    {VPMU_L2_MISSES, AMD, HARDWARE(CACHE_MISSES)},
    {VPMU_L2_MISSES, INTEL, HARDWARE(CACHE_REFERENCES)},
    {VPMU_L3_MISSES, INTEL, HARDWARE(CACHE_MISSES)},

    {VPMU_LOADS, BOTH, CACHE(L1D, READ, ACCESS)},
    {VPMU_STORES, BOTH, CACHE(L1D, WRITE, ACCESS)},
    {VPMU_L1D_MISSES, BOTH, CACHE(L1D, READ, MISS)},
    {VPMU_FETCHES, BOTH, CACHE(L1I, READ, ACCESS)},
    {VPMU_L1I_MISSES, BOTH, CACHE(L1I, READ, MISS)},
    {VPMU_L2_REFERENCES, AMD, CACHE(LL, READ, ACCESS)},
    {VPMU_L2_MISSES, AMD, CACHE(LL, READ, MISS)},
    {VPMU_DTLB_MISSES, BOTH, CACHE(DTLB, READ, ACCESS)},
    {VPMU_DTLB_WALKS, BOTH, CACHE(DTLB, READ, MISS)},
    {VPMU_ITLB_REFILLS, BOTH, CACHE(ITLB, READ, ACCESS)},
    {VPMU_ITLB_WALKS, BOTH, CACHE(ITLB, READ, MISS)},

    /* Events that perf has no common name for. */
    {VPMU_INSTRUCTIONS, AMD, RAW(BP_AMD_EVENT_OPS, 0)},
    {VPMU_TAKEN_BRANCHES, AMD, RAW(BP_AMD_EVENT_TAKEN_BRANCHES, 0)},
    {VPMU_RETURNS, AMD, RAW(BP_AMD_EVENT_RETURNS, 0)},
    {VPMU_LOADS, AMD, RAW(0x29, 0x01)},            /* ls_dispatch.ld_dispatch */
    {VPMU_STORES, AMD, RAW(0x29, 0x02)},           /* ls_dispatch.store_dispatch */
    {VPMU_INSTRUCTIONS, INTEL, RAW(0xC0, 0x01)},   /* inst_retired.prec_dist */
    {VPMU_RETURNS, INTEL, RAW(0xC4, 0x08)},        /* br_inst_retired.near_return */
    {VPMU_TAKEN_BRANCHES, INTEL, RAW(0xC4, 0x20)}, /* br_inst_retired.near_taken */
};

unsigned vpmu_event_parts(enum vpmu_event event)
{
    if (event == VPMU_TAKEN_BRANCHES)
        return VPMU_DIRECTIONS;
    if (event < VPMU_STATIC_EVENTS || event == VPMU_NO_EVENT)
        return 0;
    if (event == VPMU_CYCLES)
        return VPMU_ALL_PARTS;
    return event == VPMU_BRANCH_MISSES ? VPMU_PREDICTOR : VPMU_MEMORY;
}

bool vpmu_event_is_exact(enum vpmu_event event)
{
    return event >= VPMU_INSTRUCTIONS && event <= VPMU_STORES;
}

enum vpmu_event vpmu_event_of_select(const struct bp_x86_caps *caps, uint64_t select)
{
    const enum vendors vendor = bp_x86_is_amd(caps) ? AMD : INTEL;

    /* These test what happens within one cycle, of which the model knows nothing. */
    if (select & (BP_SELECT_EDGE | BP_SELECT_INVERT | BP_SELECT_THRESHOLD))
        return VPMU_NO_EVENT;

    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++) {
        const struct meaning *meaning = &meanings[i];
        const struct bp_event named = {.type = meaning->type, .config = meaning->config};
        uint64_t code;

        if ((meaning->vendors & vendor) && bp_x86_event_select(caps, &named, &code) &&
            code == (select & BP_SELECT_CODE))
            return meaning->event;
    }
    return VPMU_NO_EVENT;
}

static enum vpmu_event event_of_ibs_op(const struct bp_x86_caps *caps, uint64_t config)
{
    if (!(caps->ibs & BP_IBS_CAP_OP) ||
        ((config & BP_IBS_OP_COUNT_OPS) && !(caps->ibs & BP_IBS_CAP_COUNT_OPS)))
        return VPMU_NO_EVENT;
    return config & BP_IBS_OP_COUNT_OPS ? VPMU_INSTRUCTIONS : VPMU_CYCLES;
}

enum vpmu_event vpmu_event_of(const struct bp_x86_caps *caps, const struct bp_event *event)
{
    uint64_t select;

    if (event->type == BP_TYPE_IBS_OP)
        return event_of_ibs_op(caps, event->config);
    if (event->type == BP_TYPE_IBS_FETCH)
        return caps->ibs & BP_IBS_CAP_FETCH ? VPMU_FETCHES : VPMU_NO_EVENT;
    if (!bp_x86_event_select(caps, event, &select))
        return VPMU_NO_EVENT;
    return vpmu_event_of_select(caps, select);
}
