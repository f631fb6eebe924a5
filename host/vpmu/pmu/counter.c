/* A counter, and the global control and status, which work alike on both vendors. */
#include "host/vpmu/pmu/units.h"

constexpr uint64_t INTERRUPTING = BP_SELECT_ENABLE | BP_SELECT_INTERRUPT;

static uint64_t events_since(const struct vpmu_counter *counter)
{
    const struct vpmu_watch *watch = &counter->overflow;

    if (!watch->modes)
        return 0;
    return vpmu_cpu_total(counter->pmu->cpu, watch->event, watch->modes) - counter->since;
}

uint64_t vpmu_counter_read(const struct vpmu_counter *counter)
{
    const uint64_t events = events_since(counter);

    return events ? (counter->value + events / counter->divisor) & counter->mask : counter->value;
}

static unsigned modes_of(const struct vpmu_counter *counter)
{
    const uint64_t select = counter->select;
    const uint64_t place = select & (BP_SELECT_GUEST_ONLY | BP_SELECT_HOST_ONLY);

    if (!(select & BP_SELECT_ENABLE) || !(counter->pmu->global_control & counter->global_bit) ||
        counter->event == VPMU_NO_EVENT || counter->divisor == 0 || place == BP_SELECT_GUEST_ONLY)
        return 0;
    return (select & BP_SELECT_KERNEL ? VPMU_IN(VPMU_KERNEL) : 0) |
           (select & BP_SELECT_USER ? VPMU_IN(VPMU_USER) : 0);
}

/* Goes on from `value`, as the select and the global control now say. */
static void restart(struct vpmu_counter *counter, uint64_t value)
{
    struct vpmu_cpu *cpu = counter->pmu->cpu;
    struct vpmu_watch *watch = &counter->overflow;

    if (watch->modes)
        vpmu_cpu_unwatch(cpu, watch);
    counter->value = value & counter->mask;
    watch->event = counter->event;
    watch->modes = modes_of(counter);
    if (!watch->modes)
        return;
    counter->since = vpmu_cpu_total(cpu, watch->event, watch->modes);
    vpmu_cpu_watch(cpu, watch,
                   counter->since + (counter->mask - counter->value + 1) * counter->divisor);
}

static void overflow(struct vpmu_watch *watch, const struct vpmu_retired *)
{
    struct vpmu_counter *counter = watch->owner;

    restart(counter, vpmu_counter_read(counter));
    counter->pmu->global_status |= counter->global_bit;
    if (counter->select & BP_SELECT_INTERRUPT)
        vpmu_interrupt(counter->pmu, VPMU_LINE_COUNTERS);
}

void vpmu_counter_select(struct vpmu_counter *counter, uint64_t select)
{
    const uint64_t old = counter->select;
    const uint64_t value = vpmu_counter_read(counter);

    if ((old ^ select) & ~(INTERRUPTING | BP_SELECT_USER | BP_SELECT_KERNEL))
        counter->event = vpmu_event_of_select(counter->pmu->caps, select);
    counter->select = select;
    restart(counter, value);
    if (select & BP_SELECT_ENABLE)
        vpmu_cpu_need(counter->pmu->cpu, vpmu_event_parts(counter->event));
    else if ((old & INTERRUPTING) == INTERRUPTING)
        vpmu_interrupts_stopped(counter->pmu, VPMU_LINE_COUNTERS);
}

bool vpmu_access_select(struct vpmu_counter *counter, struct vpmu_msr_access *access)
{
    if (!access->write)
        return vpmu_answer(access, counter->select);
    vpmu_counter_select(counter, access->value);
    return true;
}

bool vpmu_access_count(struct vpmu_counter *counter, struct vpmu_msr_access *access)
{
    if (!access->write)
        return vpmu_answer(access, vpmu_counter_read(counter));
    restart(counter, access->value);
    return true;
}

uint64_t vpmu_counters_present(const struct vpmu_pmu *pmu)
{
    return (BP_BIT(pmu->caps->counters) - 1) |
           BP_FIELD_MAKE(BP_INTEL_GLOBAL_FIXED, pmu->caps->fixed_counters);
}

bool vpmu_access_global_control(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    if (!access->write)
        return vpmu_answer(access, pmu->global_control);
    pmu->global_control = access->value & vpmu_counters_present(pmu);
    for (unsigned n = 0; n < VPMU_COUNTERS; n++) {
        if (pmu->counters[n].select & BP_SELECT_ENABLE)
            restart(&pmu->counters[n], vpmu_counter_read(&pmu->counters[n]));
    }
    return true;
}

bool vpmu_access_global_clear(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    if (!access->write)
        return vpmu_answer(access, 0);
    pmu->global_status &= ~access->value;
    return true;
}

static unsigned divisor_of(const struct vpmu_faults *faults, unsigned n)
{
    if (vpmu_fault_hits(faults, VPMU_FAULT_STUCK_COUNTER, n))
        return 0;
    return vpmu_fault_hits(faults, VPMU_FAULT_SLOW_COUNTER, n) ? VPMU_SLOW_DIVISOR : 1;
}

void vpmu_counters_reset(struct vpmu_pmu *pmu)
{
    /* Both vendors have this code for instructions. */
    const uint64_t firmware_select =
        BP_AMD_EVENT_INSTRUCTIONS | BP_SELECT_USER | BP_SELECT_KERNEL | BP_SELECT_ENABLE;

    /* General counters start allowed, for drivers that know of no global control. */
    pmu->global_control = vpmu_counters_present(pmu) & BP_INTEL_GLOBAL_GENERAL;
    pmu->global_status = 0;
    pmu->fixed_control = 0;
    for (unsigned n = 0; n < VPMU_COUNTERS; n++) {
        struct vpmu_counter *counter = &pmu->counters[n];
        const bool fixed = n >= BP_X86_MAX_COUNTERS;
        const uint64_t global_bit =
            fixed ? BP_FIELD_MAKE(BP_INTEL_GLOBAL_FIXED, 1 << (n - BP_X86_MAX_COUNTERS))
                  : BP_BIT(n);
        const unsigned bits = fixed ? pmu->caps->fixed_bits : pmu->caps->counter_bits;

        vpmu_cpu_unwatch(pmu->cpu, &counter->overflow);
        *counter = (struct vpmu_counter){
            .overflow = {.reached = overflow, .owner = counter},
            .pmu = pmu,
            .event = VPMU_NO_EVENT,
            /* CPUID may give any width for counters that are not there. */
            .mask = vpmu_counters_present(pmu) & global_bit ? BP_BIT(bits) - 1 : 0,
            .global_bit = global_bit,
            .divisor = divisor_of(pmu->faults, n),
        };
        if (n < pmu->caps->counters && vpmu_fault_hits(pmu->faults, VPMU_FAULT_HELD_COUNTER, n))
            vpmu_counter_select(counter, firmware_select);
    }
}
