/* IBS: the control registers, and the choice of what to sample. */
#include "host/vpmu/pmu/ibs_sample.h"
#include "host/vpmu/pmu/units.h"

#define FETCH_CONTROLS                                                                        \
    (BP_IBS_FETCH_MAX_COUNT | BP_IBS_FETCH_COUNT | BP_IBS_FETCH_ENABLE | BP_IBS_FETCH_VALID | \
     BP_IBS_FETCH_RANDOMISE)
constexpr uint32_t MAX_JITTER = 1024;

static uint64_t total_of(const struct vpmu_pmu *pmu, const struct vpmu_sampler *unit)
{
    return vpmu_cpu_total(pmu->cpu, unit->tag.event, VPMU_IN_ALL_MODES);
}

/*
 * The model has none of the noise of real timing, so a fixed period would lock on to one
 * instruction of a loop. A jitter with a mean of zero stands in for that noise.
 */
static void start(struct vpmu_pmu *pmu, struct vpmu_sampler *unit, uint64_t count, uint64_t period)
{
    const uint64_t now = total_of(pmu, unit);
    const uint64_t wait = count < period ? period - count : 1;
    const uint64_t reach = MIN(wait / 2, MAX_JITTER) / 2;

    unit->running = true;
    unit->origin = now - count;
    vpmu_cpu_need(pmu->cpu, VPMU_ALL_PARTS);
    vpmu_cpu_watch(pmu->cpu, &unit->tag,
                   now + wait - reach + vpmu_random(&pmu->random) % (2 * reach + 1));
}

static void stop(struct vpmu_pmu *pmu, struct vpmu_sampler *unit)
{
    unit->running = false;
    vpmu_cpu_unwatch(pmu->cpu, &unit->tag);
}

static uint64_t count_of(const struct vpmu_pmu *pmu, const struct vpmu_sampler *unit,
                         uint64_t period)
{
    const uint64_t count = total_of(pmu, unit) - unit->origin;

    return MIN(count, period - 1);
}

static void tag_op(struct vpmu_watch *watch, const struct vpmu_retired *retired)
{
    struct vpmu_pmu *pmu = watch->owner;
    uint64_t *control = &pmu->ibs_op.registers[BP_OP_CTL];

    if (!vpmu_ibs_op_passes(*control, retired)) {
        start(pmu, &pmu->ibs_op, 0, BP_IBS_OP_PERIOD(*control));
        return;
    }
    pmu->ibs_op.running = false;
    *control = (*control & ~BP_IBS_OP_COUNT) | BP_IBS_OP_VALID;
    if (pmu->caps->ibs & BP_IBS_CAP_OP_COUNT)
        *control |= BP_FIELD_MAKE(BP_IBS_OP_COUNT_RANDOM, vpmu_random(&pmu->random));
    vpmu_ibs_describe_op(pmu->ibs_op.registers, pmu->caps, pmu->cpu->machine->guest, retired);
    vpmu_interrupt(pmu, VPMU_LINE_IBS);
}

static void tag_fetch(struct vpmu_watch *watch, const struct vpmu_retired *retired)
{
    struct vpmu_pmu *pmu = watch->owner;
    uint64_t *control = &pmu->ibs_fetch.registers[BP_FETCH_CTL];

    if (!vpmu_ibs_fetch_passes(*control, retired)) {
        start(pmu, &pmu->ibs_fetch, 0, BP_IBS_FETCH_PERIOD(*control));
        return;
    }
    pmu->ibs_fetch.running = false;
    *control = BP_IBS_FETCH_VALID | BP_FIELD_SET(*control, BP_IBS_FETCH_COUNT,
                                                 BP_FIELD_GET(*control, BP_IBS_FETCH_MAX_COUNT));
    vpmu_ibs_describe_fetch(pmu->ibs_fetch.registers, pmu->caps, pmu->cpu->machine->guest, retired);
    vpmu_interrupt(pmu, VPMU_LINE_IBS);
}

static uint64_t op_controls(uint32_t caps)
{
    const bool wide = caps & BP_IBS_CAP_WIDE_OP_COUNT;
    const uint64_t count = wide ? BP_IBS_OP_COUNT : BP_IBS_OP_COUNT_NARROW;
    const uint64_t latency = BP_IBS_OP_LATENCY_THRESHOLD | BP_IBS_OP_LATENCY_ENABLE;

    return BP_IBS_OP_MAX_COUNT | BP_IBS_OP_ENABLE | BP_IBS_OP_VALID |
           (wide ? BP_IBS_OP_MAX_COUNT_HIGH : 0) | (caps & BP_IBS_CAP_OP_COUNT ? count : 0) |
           (caps & BP_IBS_CAP_COUNT_OPS ? BP_IBS_OP_COUNT_OPS : 0) |
           (caps & BP_IBS_CAP_ZEN4 ? BP_IBS_OP_L3_MISS_ONLY : 0) |
           (caps & BP_IBS_CAP_LOAD_LATENCY ? latency : 0);
}

static bool access_op_control(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    struct vpmu_sampler *unit = &pmu->ibs_op;
    uint64_t *control = &unit->registers[BP_OP_CTL];
    const uint64_t writable = op_controls(pmu->caps->ibs);

    if (unit->running)
        *control = writable & BP_FIELD_SET(*control, BP_IBS_OP_COUNT,
                                           count_of(pmu, unit, BP_IBS_OP_PERIOD(*control)));
    if (!access->write)
        return vpmu_answer(access, *control);

    if (*control & ~access->value & BP_IBS_OP_ENABLE)
        vpmu_interrupts_stopped(pmu, VPMU_LINE_IBS);
    stop(pmu, unit);
    *control = access->value & writable;
    unit->tag.event = *control & BP_IBS_OP_COUNT_OPS ? VPMU_INSTRUCTIONS : VPMU_CYCLES;
    if ((*control & BP_IBS_OP_ENABLE) && !(*control & BP_IBS_OP_VALID) &&
        BP_IBS_OP_PERIOD(*control) != 0)
        start(pmu, unit, BP_FIELD_GET(*control, BP_IBS_OP_COUNT), BP_IBS_OP_PERIOD(*control));
    return true;
}

static void write_fetch_control(struct vpmu_pmu *pmu, uint64_t value)
{
    uint64_t *control = &pmu->ibs_fetch.registers[BP_FETCH_CTL];
    const uint64_t old = *control;
    const bool zen4 = pmu->caps->ibs & BP_IBS_CAP_ZEN4;

    if (old & ~value & BP_IBS_FETCH_ENABLE)
        vpmu_interrupts_stopped(pmu, VPMU_LINE_IBS);
    stop(pmu, &pmu->ibs_fetch);
    if ((pmu->caps->errata & BP_ERRATUM_IBS_FETCH_RESET) && (old & value & BP_IBS_FETCH_ENABLE))
        value = (value & ~BP_IBS_FETCH_COUNT) | (old & BP_IBS_FETCH_COUNT);
    *control = value & (FETCH_CONTROLS | (zen4 ? BP_IBS_FETCH_L3_MISS_ONLY : 0));
    if (!(value & BP_IBS_FETCH_ENABLE) || (value & BP_IBS_FETCH_VALID) ||
        BP_IBS_FETCH_PERIOD(value) == 0)
        return;

    const uint64_t low =
        value & BP_IBS_FETCH_RANDOMISE ? vpmu_random(&pmu->random) % BP_IBS_PERIOD_UNIT : 0;

    start(pmu, &pmu->ibs_fetch, BP_FIELD_GET(value, BP_IBS_FETCH_COUNT) * BP_IBS_PERIOD_UNIT + low,
          BP_IBS_FETCH_PERIOD(value));
}

static bool access_fetch_control(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    struct vpmu_sampler *unit = &pmu->ibs_fetch;
    uint64_t *control = &unit->registers[BP_FETCH_CTL];

    if (unit->running)
        *control =
            BP_FIELD_SET(*control, BP_IBS_FETCH_COUNT,
                         count_of(pmu, unit, BP_IBS_FETCH_PERIOD(*control)) / BP_IBS_PERIOD_UNIT);
    if (!access->write)
        return vpmu_answer(access, *control);
    write_fetch_control(pmu, access->value);
    return true;
}

/* nullptr if the CPU lacks it. */
static uint64_t *data_register(struct vpmu_pmu *pmu, uint32_t msr)
{
    const uint32_t caps = pmu->caps->ibs;

    if (msr <= BP_MSR_IBS_FETCH_PHYSICAL)
        return &pmu->ibs_fetch.registers[msr - BP_MSR_IBS_FETCH_CTL];
    if (msr <= BP_MSR_IBS_DATA_PHYSICAL)
        return &pmu->ibs_op.registers[msr - BP_MSR_IBS_OP_CTL];
    if (msr == BP_MSR_IBS_BRANCH_TARGET && (caps & BP_IBS_CAP_BRANCH_TARGET))
        return &pmu->ibs_op.registers[BP_OP_BR_TARGET];
    if (msr == BP_MSR_IBS_FETCH_EXTENDED && (caps & BP_IBS_CAP_FETCH_EXTENDED))
        return &pmu->ibs_fetch.registers[BP_FETCH_EXTD_CTL];
    return nullptr;
}

bool vpmu_ibs_access(struct vpmu_pmu *pmu, struct vpmu_msr_access *access)
{
    if (!pmu->caps->ibs)
        return false;
    if (access->msr == BP_MSR_IBS_OP_CTL)
        return access_op_control(pmu, access);
    if (access->msr == BP_MSR_IBS_FETCH_CTL)
        return access_fetch_control(pmu, access);
    if (access->msr == BP_MSR_IBS_CTL)
        return vpmu_answer(access, BP_IBS_CTL_LVT_VALID | BP_FIELD_MAKE(BP_IBS_CTL_LVT, 0));

    uint64_t *data = data_register(pmu, access->msr);

    if (data && access->write)
        *data = access->value;
    else if (data)
        access->value = *data;
    return data != nullptr;
}

void vpmu_ibs_reset(struct vpmu_pmu *pmu)
{
    stop(pmu, &pmu->ibs_op);
    stop(pmu, &pmu->ibs_fetch);
    pmu->ibs_op = (struct vpmu_sampler){.tag = {VPMU_CYCLES, VPMU_IN_ALL_MODES, tag_op, pmu}};
    pmu->ibs_fetch =
        (struct vpmu_sampler){.tag = {VPMU_FETCHES, VPMU_IN_ALL_MODES, tag_fetch, pmu}};
}
