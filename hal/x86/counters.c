/*
 * The driver of AMD's and Intel's counters. They differ in the numbers of their registers, which
 * counters_setup.c finds, and in little else.
 *
 * Of a bp_counter, `code` is the event select, `last` the value last seen in the hardware, `slot`
 * the slot while it runs, and `detail` the set of slots that could hold it.
 */
#include "hal/x86/counters.h"

#include "hal/x86/drivers.h"

/* Intel's counters take 32 bits, and extend the sign. A longer period is armed in stretches. */
#define MAX_PERIOD INT32_MAX
#define MERGE_SELECT (BP_SELECT(BP_AMD_EVENT_MERGE, 0) | BP_SELECT_ENABLE)
/* In `detail`: the event takes the next slot too. */
#define PAIRED (BP_WITH_AMD && BP_WITH_ALL_EVENTS ? 1U << 31 : 0)

static void select_fixed(unsigned slot, uint32_t select)
{
    const unsigned shift = bp_x86_fixed_shift(slot);
    const uint32_t bits = (select & BP_SELECT_KERNEL ? BP_INTEL_FIXED_KERNEL : 0) |
                          (select & BP_SELECT_USER ? BP_INTEL_FIXED_USER : 0) |
                          (select & BP_SELECT_INTERRUPT ? BP_INTEL_FIXED_INTERRUPT : 0);
    const uint64_t others = bp_x86_read_msr(BP_MSR_INTEL_FIXED_CONTROL) &
                            ~(uint64_t)(BP_INTEL_FIXED_CONTROL_MASK << shift);

    bp_x86_write_msr(BP_MSR_INTEL_FIXED_CONTROL, others | bits << shift);
}

void bp_x86_select(const struct bp_x86 *x86, unsigned slot, uint64_t select)
{
    if (bp_x86_is_fixed(slot))
        select_fixed(slot, select);
    else
        bp_x86_write_msr(x86->slots[slot].select_msr, select);
}

/* Reference cycles keep step with the run clock, so they can sample it at any rate, by NMI. */
static const struct bp_event reference_cycles = {.type = BP_TYPE_HARDWARE, .config = BP_REF_CYCLES};

static bool samples_a_clock(const struct bp_event *event)
{
    return BP_WITH_SOFTWARE_EVENTS && event->type == BP_TYPE_SOFTWARE &&
           event->config <= BP_TASK_CLOCK && event->period;
}

bool bp_x86_can_sample_clocks(const struct bp_x86 *x86)
{
    uint64_t select;

    return x86->counters_interrupt &&
           (bp_x86_event_select(&x86->caps, &reference_cycles, &select) & x86->usable);
}

static bool accept_event(struct bp_cpu *cpu, struct bp_counter *counter)
{
    const struct bp_x86 *x86 = bp_x86_of(cpu);
    const struct bp_event *event = counter->event;
    const struct bp_event *counted = samples_a_clock(event) ? &reference_cycles : event;
    uint32_t controls = BP_SELECT_ENABLE;

    if (event->flags & BP_EVENT_USER)
        controls |= BP_SELECT_USER;
    if (event->flags & BP_EVENT_KERNEL)
        controls |= BP_SELECT_KERNEL;
    if (event->period) {
        if ((event->flags & BP_EVENT_PRECISE) || !x86->counters_interrupt)
            return false;
        controls |= BP_SELECT_INTERRUPT;
    }
    counter->detail = bp_x86_event_select(&x86->caps, counted, &counter->code) & x86->usable;
    counter->code |= controls;
    if (bp_x86_event_is_paired(&x86->caps, counter->code))
        counter->detail = (counter->detail & x86->usable >> 1) | PAIRED;
    return counter->detail & ~PAIRED;
}

static inline uint64_t take_count(const struct bp_x86 *x86, const struct bp_x86_slot *slot,
                                  struct bp_counter *counter)
{
    const uint64_t now = bp_x86_read_pmc(slot->pmc);
    const uint64_t events = (now - counter->last) & x86->counter_mask;

    counter->last = now;
    return events;
}

static uint64_t read_counter(struct bp_cpu *cpu, struct bp_counter *counter)
{
    const struct bp_x86 *x86 = bp_x86_of(cpu);

    return take_count(x86, &x86->slots[counter->slot], counter);
}

static inline void arm_counter(const struct bp_x86 *x86, struct bp_counter *counter)
{
    const struct bp_x86_slot *slot = &x86->slots[counter->slot];
    int64_t period = counter->left;

    if (period > MAX_PERIOD)
        period = MAX_PERIOD;
    if (period < x86->min_period)
        period = x86->min_period;
    counter->last = -period & x86->counter_mask;
    bp_x86_write_msr(slot->counter_msr, counter->last);
    if (__builtin_expect(counter->detail & PAIRED, 0))
        bp_x86_write_msr(slot[1].counter_msr, BP_AMD_MERGE_COUNT);
}

static enum bp_status start_counter(struct bp_cpu *cpu, struct bp_counter *counter)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);
    const bool paired = counter->detail & PAIRED;
    const uint32_t choices = counter->detail & x86->free & (paired ? x86->free >> 1 : ~0U);

    if (!choices)
        return BP_BUSY;
    /* The highest leaves free those in most demand: Intel's general ones, and 15h's first three. */
    const unsigned index = 31 - __builtin_clz(choices);
    struct bp_x86_slot *slot = &x86->slots[index];

    counter->slot = index;
    slot->owner = counter;
    x86->free &= ~((paired ? 3U : 1U) << index);
    if (counter->code & BP_SELECT_INTERRUPT) {
        x86->armed |= 1U << index;
        arm_counter(x86, counter);
        if (bp_x86_is_intel(&x86->caps))
            bp_x86_route_nmi(x86, BP_APIC_LVT_COUNTERS); /* a late NMI may have masked it since */
    } else {
        read_counter(cpu, counter);
    }
    if (paired)
        bp_x86_select(x86, index + 1, MERGE_SELECT);
    bp_x86_select(x86, index, counter->code);
    return BP_OK;
}

static void stop_counter(struct bp_cpu *cpu, struct bp_counter *counter)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);
    const unsigned index = counter->slot;
    const uint32_t bit = 1U << index;

    bp_x86_select(x86, index, 0);
    x86->free |= bit;
    if (counter->detail & PAIRED) {
        bp_x86_select(x86, index + 1, 0);
        x86->free |= bit << 1;
    }
    if (x86->armed & bit) {
        x86->armed &= ~bit;
        if (x86->status_msr)
            bp_x86_write_msr(x86->status_msr + BP_X86_GLOBAL_CLEAR, bp_x86_global_bits(bit));
        bp_x86_expect_late_nmi(x86);
    }
}

static inline void serve_slot(struct bp_cpu *cpu, struct bp_x86 *x86, unsigned index,
                              const struct bp_frame *interrupted)
{
    const struct bp_x86_slot *slot = &x86->slots[index];
    struct bp_counter *counter = slot->owner;

    bp_overflow(cpu, counter, take_count(x86, slot, counter), interrupted);
    arm_counter(x86, counter);
    bp_x86_expect_late_nmi(x86);
}

/* Our counters are stopped meanwhile, where the CPU can, so that they do not count the handler. */
static BP_OFF_HOT_PATH bool serve_any_cpu(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);
    uint32_t suspects = x86->armed;
    bool served = false;

    if (x86->status_msr) {
        bp_x86_write_msr(x86->status_msr + BP_X86_GLOBAL_CONTROL, x86->frozen);
        const uint64_t status = bp_x86_read_msr(x86->status_msr) & x86->ours;
        bp_x86_write_msr(x86->status_msr + BP_X86_GLOBAL_CLEAR, status);
        suspects &= bp_x86_global_slots(status);
    }
    for (; suspects; suspects &= suspects - 1) {
        const unsigned index = __builtin_ctz(suspects);

        /* With no status register, an armed counter has wrapped if its top bit is clear. */
        if (!x86->status_msr && bp_x86_read_pmc(x86->slots[index].pmc) > x86->counter_mask / 2)
            continue;
        serve_slot(cpu, x86, index, interrupted);
        served = true;
    }
    /* Before the reloads it would cause stray NMIs; after the thaw it could miss a real one. */
    if (x86->unmask_lvt)
        bp_x86_route_nmi(x86, BP_APIC_LVT_COUNTERS);
    if (x86->status_msr)
        bp_x86_write_msr(x86->status_msr + BP_X86_GLOBAL_CONTROL, x86->running);
    return served;
}

/* The same, less all that PerfMonV2 does not need. Its bits are the slots' own. */
static BP_HOT_PATH bool serve_overflows(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);

    if (!BP_FOR_SPEED || x86->status_msr != BP_MSR_AMD_GLOBAL_STATUS)
        return serve_any_cpu(cpu, interrupted);

    bp_x86_write_msr(BP_MSR_AMD_GLOBAL_CONTROL, (uint32_t)x86->frozen);
    const uint32_t overflowed = (uint32_t)bp_x86_read_msr(BP_MSR_AMD_GLOBAL_STATUS) & x86->armed;
    bp_x86_write_msr(BP_MSR_AMD_GLOBAL_CLEAR, overflowed);
    for (uint32_t rest = overflowed; rest; rest &= rest - 1)
        serve_slot(cpu, x86, __builtin_ctz(rest), interrupted);
    bp_x86_write_msr(BP_MSR_AMD_GLOBAL_CONTROL, (uint32_t)x86->running);
    return overflowed;
}

const struct bp_pmu bp_x86_counters = {
    .name = "cpu",
    .accept = accept_event,
    .start = start_counter,
    .stop = stop_counter,
    .read = read_counter,
    .overflow = serve_overflows,
};
