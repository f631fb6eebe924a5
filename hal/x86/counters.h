/* Kinds of slot, and their bits in the global registers, which both vendors lay out alike. */
#ifndef BP_X86_COUNTERS_H
#define BP_X86_COUNTERS_H

#include "hal/x86/events.h"
#include "hal/x86/registers.h"

/* Distances from the global status register. */
enum {
    BP_X86_GLOBAL_CONTROL = BP_MSR_AMD_GLOBAL_CONTROL - BP_MSR_AMD_GLOBAL_STATUS,
    BP_X86_GLOBAL_CLEAR = BP_MSR_AMD_GLOBAL_CLEAR - BP_MSR_AMD_GLOBAL_STATUS,
};

#define BP_X86_GENERAL_SLOTS ((1U << BP_X86_MAX_COUNTERS) - 1)

static inline bool bp_x86_is_fixed(unsigned slot)
{
    return BP_X86_WITH_FIXED && slot >= BP_X86_FIXED_SLOT(0);
}

/* Whether a slot counts some kind of cycle, whatever it is asked to. */
static inline bool bp_x86_counts_cycles(unsigned slot)
{
    return BP_X86_WITH_FIXED && slot > BP_X86_FIXED_SLOT(BP_INTEL_FIXED_INSTRUCTIONS);
}

static inline uint64_t bp_x86_global_bits(uint32_t slots)
{
    if (!BP_X86_WITH_FIXED)
        return slots;
    return (slots & BP_X86_GENERAL_SLOTS) |
           BP_FIELD_MAKE(BP_INTEL_GLOBAL_FIXED, (uint8_t)(slots >> BP_X86_FIXED_SLOT(0)));
}

static inline uint32_t bp_x86_global_slots(uint64_t bits)
{
    if (!BP_X86_WITH_FIXED)
        return (uint32_t)bits;
    return (uint32_t)(bits & BP_X86_GENERAL_SLOTS) |
           (uint32_t)BP_FIELD_GET(bits, BP_INTEL_GLOBAL_FIXED) << BP_X86_FIXED_SLOT(0);
}

/* Where a fixed counter's bits lie in their control register. */
static inline unsigned bp_x86_fixed_shift(unsigned slot)
{
    return slot % BP_X86_MAX_COUNTERS * BP_INTEL_FIXED_CONTROL_BITS;
}

#endif
