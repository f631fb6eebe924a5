/* The PMU's LVT entries, and the way of an interrupt through them. */
#include "host/vpmu/pmu/units.h"

constexpr uint64_t LVT_MESSAGE = BP_APIC_VECTOR | BP_APIC_DELIVERY;
constexpr int NO_LINE = VPMU_LINES;

/* A handler that stops counters must not thereby call itself for ever. */
constexpr int STOP_FAULT_QUIET_TICKS = 10000;

static uint64_t clock_of(const struct vpmu_pmu *pmu)
{
    return vpmu_cpu_total(pmu->cpu, VPMU_CLOCK, VPMU_IN_ALL_MODES);
}

static void raise_now(struct vpmu_pmu *pmu, enum vpmu_line line)
{
    pmu->raised |= BP_BIT(line);
    pmu->raised_clock = clock_of(pmu);
    pmu->cpu->yield = true;
}

static void delay_ended(struct vpmu_watch *watch, const struct vpmu_retired *)
{
    struct vpmu_pmu *pmu = watch->owner;

    raise_now(pmu, watch - pmu->delayed);
}

/* Returns whether that fault is on. An interrupt that is already on its way absorbs this one. */
static bool raise_later(struct vpmu_pmu *pmu, enum vpmu_line line, enum vpmu_fault fault)
{
    struct vpmu_watch *delayed = &pmu->delayed[line];
    const uint64_t now = clock_of(pmu);

    if (pmu->faults->on[fault] && delayed->target <= now)
        vpmu_cpu_watch(pmu->cpu, delayed, now + pmu->faults->value[fault]);
    return pmu->faults->on[fault];
}

void vpmu_interrupt(struct vpmu_pmu *pmu, enum vpmu_line line)
{
    if (raise_later(pmu, line, VPMU_FAULT_SKID))
        return;
    raise_now(pmu, line);
    raise_later(pmu, line, VPMU_FAULT_LATE_NMI);
}

void vpmu_interrupts_stopped(struct vpmu_pmu *pmu, enum vpmu_line line)
{
    if (clock_of(pmu) - pmu->raised_clock > STOP_FAULT_QUIET_TICKS)
        raise_later(pmu, line, VPMU_FAULT_NMI_AFTER_STOP);
}

bool vpmu_pmu_take_interrupt(struct vpmu_pmu *pmu, uint32_t *message)
{
    while (pmu->raised) {
        const enum vpmu_line line = __builtin_ctz(pmu->raised);
        uint32_t *lvt = &pmu->lvt[line];

        pmu->raised &= ~BP_BIT(line);
        if (*lvt & BP_APIC_MASKED)
            continue;
        if (pmu->caps->vendor == BP_X86_INTEL)
            *lvt |= BP_APIC_MASKED;
        *message = *lvt & LVT_MESSAGE;
        return true;
    }
    return false;
}

static unsigned line_at(const struct vpmu_pmu *pmu, uint32_t offset)
{
    if (offset == BP_APIC_LVT_COUNTERS)
        return VPMU_LINE_COUNTERS;
    for (unsigned n = 0; n < BP_APIC_EXTENDED_LVTS && bp_x86_is_amd(pmu->caps); n++) {
        if (offset == BP_APIC_EXTENDED_LVT(n))
            return VPMU_LINE_IBS + n;
    }
    return NO_LINE;
}

bool vpmu_pmu_read_apic(const struct vpmu_pmu *pmu, uint32_t offset, uint64_t *value)
{
    const unsigned line = line_at(pmu, offset);

    *value = 0;
    if (line != NO_LINE) {
        *value = pmu->lvt[line];
        return true;
    }
    if (!bp_x86_is_amd(pmu->caps))
        return false;
    if (offset == BP_APIC_EXTENDED_FEATURES)
        *value = BP_FIELD_MAKE(BP_APIC_EXTENDED_LVT_COUNT, BP_APIC_EXTENDED_LVTS);
    return offset == BP_APIC_EXTENDED_FEATURES || offset == BP_APIC_EXTENDED_CONTROL;
}

bool vpmu_pmu_write_apic(struct vpmu_pmu *pmu, uint32_t offset, uint64_t value)
{
    const unsigned line = line_at(pmu, offset);

    if (line == NO_LINE)
        return bp_x86_is_amd(pmu->caps) && offset == BP_APIC_EXTENDED_CONTROL;
    pmu->lvt[line] = value & (LVT_MESSAGE | BP_APIC_MASKED);
    return true;
}

void vpmu_interrupts_reset(struct vpmu_pmu *pmu)
{
    pmu->raised = 0;
    for (unsigned line = 0; line < VPMU_LINES; line++) {
        pmu->lvt[line] = BP_APIC_MASKED;
        vpmu_cpu_unwatch(pmu->cpu, &pmu->delayed[line]);
        pmu->delayed[line] = (struct vpmu_watch){
            .event = VPMU_CLOCK,
            .modes = VPMU_IN_ALL_MODES,
            .reached = delay_ended,
            .owner = pmu,
        };
    }
}
