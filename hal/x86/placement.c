/* The rules on which counter may count what. */
#include "hal/x86/events.h"
#include "hal/x86/registers.h"

/* Family 15h wires each of its units to some of the counters, and a few events otherwise. */
static uint32_t family_15h_slots(uint64_t select)
{
    enum {
        FIRST = 0x01,
        LOW = 0x07,
        FOURTH = 0x08,
        HIGH = 0x38,
        ANY = LOW | HIGH,
        EVENTS_PER_UNIT = 16,
    };
    static const uint8_t by_unit[] = {HIGH, HIGH, ANY, ANY, ANY, ANY, LOW, LOW,
                                      LOW,  LOW,  0,   0,   ANY, LOW, 0,   0};
    /* Those that fit fewer counters than their unit has. The first two do for some unit masks. */
    static const struct {
        uint16_t event : 10;
        uint16_t slots : 6;
    } narrower[] = {
        {0x000, FOURTH}, {0x004, FOURTH}, {0x003, FOURTH}, {0x00B, FOURTH},
        {0x00D, FOURTH}, {0x023, LOW},    {0x02D, FOURTH}, {0x02E, FIRST | FOURTH},
        {0x031, LOW},    {0x043, LOW},    {0x045, LOW},    {0x046, LOW},
        {0x054, LOW},    {0x055, LOW},    {0x08F, FIRST},  {0x187, FIRST},
        {0x188, FIRST},  {0x1C0, HIGH},
    };

    for (unsigned i = 0; BP_WITH_ALL_EVENTS && i < sizeof narrower / sizeof *narrower; i++) {
        if (narrower[i].event == BP_SELECT_EVENT_OF(select))
            return narrower[i].slots;
    }
    return by_unit[BP_FIELD_GET(select, BP_SELECT_EVENT) / EVENTS_PER_UNIT];
}

/* Where there are more than four general counters, many other events fit only the first four. */
static uint32_t intel_general_slots(uint8_t event)
{
    static const uint8_t architectural[] = {0x2E, 0x3C, 0xC0, 0xC4, 0xC5};
    const uint32_t first_four = 0x0F;

    for (unsigned i = 0; i < sizeof architectural; i++) {
        if (event == architectural[i])
            return ~0U;
    }
    return event ? first_four : 0;
}

static uint32_t intel_slots(const struct bp_x86_caps *caps, uint64_t select, uint32_t general)
{
    static const uint16_t fixed_events[BP_INTEL_FIXED_COUNTERS] = {
        [BP_INTEL_FIXED_INSTRUCTIONS] = BP_INTEL_EVENT_INSTRUCTIONS,
        [BP_INTEL_FIXED_CYCLES] = BP_INTEL_EVENT_CYCLES,
        [BP_INTEL_FIXED_REF_CYCLES] = BP_INTEL_EVENT_REF_CYCLES,
        [BP_INTEL_FIXED_SLOTS] = BP_INTEL_EVENT_SLOTS,
    };
    uint32_t slots = general & intel_general_slots(BP_FIELD_GET(select, BP_SELECT_EVENT));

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
