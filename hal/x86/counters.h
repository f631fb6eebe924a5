/* How slots map to the global control, status and clear registers, which both vendors share. */
#ifndef BP_X86_COUNTERS_H
#define BP_X86_COUNTERS_H

#include "hal/x86/events.h"
#include "hal/x86/registers.h"

/* Their distances from the status register. */
enum {
    BP_X86_GLOBAL_CONTROL = BP_MSR_AMD_GLOBAL_CONTROL - BP_MSR_AMD_GLOBAL_STATUS,
    BP_X86_GLOBAL_CLEAR = BP_MSR_AMD_GLOBAL_CLEAR - BP_MSR_AMD_GLOBAL_STATUS,
};

#define BP_X86_GENERAL_SLOTS ((1U << BP_X86_MAX_COUNTERS) - 1)

static inline uint64_t bp_x86_global_bits(uint32_t slots)
{
    return (slots & BP_X86_GENERAL_SLOTS) |
           BP_FIELD_MAKE(BP_INTEL_GLOBAL_FIXED, slots >> BP_X86_FIXED_SLOT(0));
}

static inline uint32_t bp_x86_global_slots(uint64_t bits)
{
    return (uint32_t)(bits & BP_X86_GENERAL_SLOTS) |
           (uint32_t)BP_FIELD_GET(bits, BP_INTEL_GLOBAL_FIXED) << BP_X86_FIXED_SLOT(0);
}

/* Where a fixed counter's bits lie in their control register. */
static inline unsigned bp_x86_fixed_shift(unsigned slot)
{
    return slot % BP_X86_MAX_COUNTERS * BP_INTEL_FIXED_CONTROL_BITS;
}

#endif
