/* Finds the counters that CPUID promises, and tries each before it is trusted. */
#include "hal/x86/counters.h"
#include "hal/x86/drivers.h"

enum {
    AMD_MIN_PERIOD = 2,
    INTEL_MIN_PERIOD = 32, /* Nehalem and Haswell need it */
    TEST_PATTERN = 0x5A5A,
    TEST_ROUNDS = 512,
    /* No CPU runs this many rounds of the loop in a cycle, not even in a reference cycle. */
    ROUNDS_PER_CYCLE = 16,
};

static void name_registers(struct bp_x86_slot *slot, const struct bp_x86_caps *caps, unsigned n)
{
    slot->pmc = n;
    if (bp_x86_is_fixed(n)) {
        slot->select_msr = BP_MSR_INTEL_FIXED_CONTROL;
        slot->counter_msr = BP_MSR_INTEL_FIXED_COUNTER(n - BP_X86_FIXED_SLOT(0));
        slot->pmc = BP_RDPMC_FIXED + n - BP_X86_FIXED_SLOT(0);
    } else if (bp_x86_is_intel(caps)) {
        slot->select_msr = BP_MSR_INTEL_SELECT(n);
        slot->counter_msr = BP_MSR_INTEL_COUNTER(n);
    } else if (caps->features & BP_X86_EXTENDED_COUNTERS) {
        slot->select_msr = BP_MSR_AMD_SELECT(n);
        slot->counter_msr = BP_MSR_AMD_COUNTER(n);
    } else {
        slot->select_msr = BP_MSR_AMD_LEGACY_SELECT(n);
        slot->counter_msr = BP_MSR_AMD_LEGACY_COUNTER(n);
    }
}

/* Returns the enum bp_finding that rules the counter out, or 0. */
static uint32_t try_registers(const struct bp_x86_slot *slot, unsigned index)
{
    const uint32_t in_use = bp_x86_is_fixed(index)
                                ? BP_INTEL_FIXED_CONTROL_MASK << bp_x86_fixed_shift(index)
                                : BP_SELECT_ENABLE;
    uint64_t value;

    if (!bp_x86_try_read_msr(slot->select_msr, &value))
        return BP_FOUND_MSR_FAULT;
    if (value & in_use)
        return BP_FOUND_HELD_COUNTER;
    if (!bp_x86_try_write_msr(slot->select_msr, value) ||
        !bp_x86_try_write_msr(slot->counter_msr, TEST_PATTERN) ||
        !bp_x86_try_read_msr(slot->counter_msr, &value))
        return BP_FOUND_MSR_FAULT;
    /* An emulator with no PMU ignores the write. Its RDPMC would raise #UD, so this comes first. */
    if (value != TEST_PATTERN)
        return BP_FOUND_DEAD_COUNTER;
    return bp_x86_try_read_pmc(slot->pmc, &value) ? 0 : BP_FOUND_MSR_FAULT;
}

uint64_t bp_x86_count_loop(const struct bp_x86 *x86, unsigned slot, uint64_t select,
                           uint32_t rounds)
{
    bp_x86_write_msr(x86->slots[slot].counter_msr, 0);
    bp_x86_select(x86, slot, select | BP_SELECT_ENABLE);
    bp_x86_known_loop(rounds);
    bp_x86_select(x86, slot, 0);
    return bp_x86_read_pmc(x86->slots[slot].pmc);
}

/* Too high a count is no fault: firmware may have interrupted the loop. */
static uint32_t try_counting(const struct bp_x86 *x86, unsigned slot)
{
    /* Both vendors have one code for instructions. */
    const uint64_t count =
        bp_x86_count_loop(x86, slot, BP_AMD_EVENT_INSTRUCTIONS | BP_SELECT_KERNEL, TEST_ROUNDS);
    const uint32_t least = bp_x86_counts_cycles(slot) ? TEST_ROUNDS / ROUNDS_PER_CYCLE
                                                      : TEST_ROUNDS * BP_X86_LOOP_INSTRUCTIONS;

    if (count == 0)
        return BP_FOUND_DEAD_COUNTER;
    return count < least ? BP_FOUND_SLOW_COUNTER : 0;
}

/*
 * Allows the usable counters in the global control, and leaves firmware's as they are. If one of
 * the three registers faults, the driver does without them, as on an older CPU.
 */
static uint32_t take_global_control(struct bp_x86 *x86)
{
    uint32_t msr = BP_MSR_INTEL_GLOBAL_STATUS;
    uint64_t value;

    if (BP_WITH_AMD && (x86->caps.features & BP_X86_PERFMON_V2))
        msr = BP_MSR_AMD_GLOBAL_STATUS;
    else if (!BP_WITH_INTEL || x86->caps.intel_version < 2)
        return 0;

    x86->ours = bp_x86_global_bits(x86->usable);
    bp_x86_try_read_msr(msr + BP_X86_GLOBAL_CONTROL, &value);
    x86->running = value | x86->ours;
    x86->frozen = value & ~x86->ours;
    if (!bp_x86_try_write_msr(msr + BP_X86_GLOBAL_CONTROL, x86->running) ||
        !bp_x86_try_write_msr(msr + BP_X86_GLOBAL_CLEAR, x86->ours) ||
        !bp_x86_try_read_msr(msr, &value))
        return BP_FOUND_MSR_FAULT;
    x86->status_msr = msr;
    return 0;
}

uint32_t bp_x86_set_up_counters(struct bp_x86 *x86)
{
    const struct bp_x86_caps *caps = &x86->caps;
    const bool intel = bp_x86_is_intel(caps);
    uint32_t promised = (1U << caps->counters) - 1;

    if (!promised || caps->counter_bits < 32 || caps->counter_bits > 64)
        return BP_FOUND_NO_PMU;
    if (BP_X86_WITH_FIXED && caps->fixed_bits == caps->counter_bits)
        promised |= caps->fixed_counters << BP_X86_FIXED_SLOT(0);
    x86->counter_mask = ~0ULL >> (64 - caps->counter_bits);
    x86->min_period = intel ? INTEL_MIN_PERIOD : AMD_MIN_PERIOD;

    for (unsigned index = 0; index < BP_X86_SLOTS; index++) {
        struct bp_x86_slot *slot = &x86->slots[index];

        if (!(promised >> index & 1))
            continue;
        name_registers(slot, caps, index);
        slot->finding = try_registers(slot, index);
        if (!slot->finding)
            x86->usable |= 1U << index;
    }

    uint32_t findings = take_global_control(x86);
    for (unsigned index = 0; index < BP_X86_SLOTS; index++) {
        struct bp_x86_slot *slot = &x86->slots[index];

        if (x86->usable >> index & 1)
            slot->finding = try_counting(x86, index);
        if (slot->finding)
            x86->usable &= ~(1U << index);
        findings |= slot->finding;
    }
    x86->free = x86->usable;
    if (x86->usable && bp_x86_route_nmi(x86, BP_APIC_LVT_COUNTERS)) {
        x86->counters_interrupt = true;
        /* AMD's own parts leave the entry unmasked, but hypervisors without PerfMonV2 may not. */
        if (!(caps->features & BP_X86_PERFMON_V2))
            x86->unmask_lvt = true;
    }
    return findings;
}
