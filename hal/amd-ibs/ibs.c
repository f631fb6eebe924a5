/*
 * The driver of IBS's two units. Samples are stored raw: errata in their data are the host's.
 *
 * Of a bp_counter, `slot` is the unit, `code` its mode bits, `detail` the period that is armed, and
 * `last` how much of that period the core has heard of, or was skipped.
 */
#include "hal/amd-ibs/registers.h"
#include "hal/x86/drivers.h"
#include "hal/x86/events.h"
#include "hal/x86/registers.h"

#define LATENCY_FILTER (BP_IBS_OP_LATENCY_THRESHOLD | BP_IBS_OP_LATENCY_ENABLE)

/* Those of a unit's sample, which has them in the order of their numbers, after the control. */
#define FETCH_REGISTERS                                                                      \
    (BP_IBS_REGISTER(BP_MSR_IBS_FETCH_LINEAR) | BP_IBS_REGISTER(BP_MSR_IBS_FETCH_PHYSICAL) | \
     BP_IBS_REGISTER(BP_MSR_IBS_FETCH_EXTENDED))
#define OP_REGISTERS                                             \
    (~(FETCH_REGISTERS | BP_IBS_REGISTER(BP_MSR_IBS_FETCH_CTL) | \
       BP_IBS_REGISTER(BP_MSR_IBS_OP_CTL) | BP_IBS_REGISTER(BP_MSR_IBS_CTL)))

static uint32_t control_msr(const struct bp_counter *counter)
{
    return BP_MSR_IBS_FETCH_CTL + counter->slot * (BP_MSR_IBS_OP_CTL - BP_MSR_IBS_FETCH_CTL);
}

static bool has_sample(const struct bp_counter *counter, uint64_t ctl)
{
    return ctl & (counter->slot == BP_IBS_OP ? BP_IBS_OP_VALID : BP_IBS_FETCH_VALID);
}

static uint64_t op_modes(uint32_t caps)
{
    return (caps & BP_IBS_CAP_COUNT_OPS ? BP_IBS_OP_COUNT_OPS : 0) |
           (caps & BP_IBS_CAP_ZEN4 ? BP_IBS_OP_L3_MISS_ONLY : 0) |
           (caps & BP_IBS_CAP_LOAD_LATENCY ? LATENCY_FILTER : 0);
}

static uint64_t fetch_modes(uint32_t caps)
{
    return BP_IBS_FETCH_RANDOMISE | (caps & BP_IBS_CAP_ZEN4 ? BP_IBS_FETCH_L3_MISS_ONLY : 0);
}

/* As in Linux, precise cycles and precise ops are op samples. */
static bool precise_mode(const struct bp_x86 *x86, const struct bp_event *event, uint64_t *mode)
{
    uint64_t select;

    if (!(event->flags & BP_EVENT_PRECISE) || !bp_x86_event_select(&x86->caps, event, &select))
        return false;
    *mode = select == BP_AMD_EVENT_OPS ? BP_IBS_OP_COUNT_OPS : 0;
    return select == BP_AMD_EVENT_OPS || select == BP_AMD_EVENT_CYCLES;
}

static bool accept_ibs(struct bp_cpu *cpu, struct bp_counter *counter)
{
    const struct bp_x86 *x86 = bp_x86_of(cpu);
    const struct bp_event *event = counter->event;
    const uint32_t caps = x86->caps.ibs;
    uint64_t mode = event->config;

    if (event->type == BP_TYPE_IBS_FETCH) {
        if (!(caps & BP_IBS_CAP_FETCH) || (mode & ~fetch_modes(caps)))
            return false;
        counter->slot = BP_IBS_FETCH;
        counter->code = mode | BP_IBS_FETCH_ENABLE;
    } else {
        if ((event->type != BP_TYPE_IBS_OP && !precise_mode(x86, event, &mode)) ||
            !(caps & BP_IBS_CAP_OP) || (mode & ~op_modes(caps)))
            return false;
        counter->slot = BP_IBS_OP;
        counter->code = mode | BP_IBS_OP_ENABLE;
    }
    return event->period;
}

/* `head_start` is an op count to start from, in place; it is less than any period. */
static void arm_unit(const struct bp_x86 *x86, struct bp_counter *counter, uint64_t head_start)
{
    const bool op = counter->slot == BP_IBS_OP;
    const bool wide = op && (x86->caps.ibs & BP_IBS_CAP_WIDE_OP_COUNT);
    const uint32_t least = op ? BP_IBS_MIN_OP_PERIOD : BP_IBS_MIN_FETCH_PERIOD;
    const uint32_t most = wide ? BP_IBS_MAX_WIDE_PERIOD : BP_IBS_MAX_PERIOD;
    uint32_t period = least;

    if (counter->left > least)
        period = counter->left < most ? (uint32_t)counter->left & -BP_IBS_PERIOD_UNIT : most;
    counter->detail = period;
    counter->last = BP_FIELD_GET(head_start, BP_IBS_OP_COUNT_RANDOM);

    /* On some families only a rising enable resets the fetch count. It harms no other. */
    if (!op)
        bp_x86_write_msr(BP_MSR_IBS_FETCH_CTL, 0);
    else if (x86->caps.errata & BP_ERRATUM_IBS_STICKY_DATA3)
        bp_x86_write_msr(BP_MSR_IBS_OP_DATA3, 0);
    bp_x86_write_msr(control_msr(counter), counter->code | BP_IBS_PERIOD_BITS(period) | head_start);
}

static uint32_t take_progress(const struct bp_x86 *x86, struct bp_counter *counter, uint64_t ctl)
{
    const uint32_t known = counter->last;
    uint32_t progress = 0;

    if (has_sample(counter, ctl))
        progress = counter->detail;
    else if (counter->slot == BP_IBS_FETCH)
        progress = BP_FIELD_GET(ctl, BP_IBS_FETCH_COUNT) * BP_IBS_PERIOD_UNIT;
    else if (x86->caps.ibs & BP_IBS_CAP_OP_COUNT)
        progress = BP_FIELD_GET(ctl, BP_IBS_OP_COUNT);

    /* The count starts again, with no sample, when a filter rejects what was tagged. */
    if (progress <= known)
        return 0;
    counter->last = progress;
    return progress - known;
}

static void read_registers(struct bp_ibs_sample *sample, uint64_t ctl, uint32_t registers)
{
    sample->registers[0] = ctl;
    sample->count = 1;
    for (; registers; registers &= registers - 1)
        sample->registers[sample->count++] =
            bp_x86_read_msr(BP_MSR_IBS_FETCH_CTL + __builtin_ctz(registers));
    _Static_assert((unsigned)BP_FETCH_LINADDR == BP_OP_RIP, "both units have the address first");
    sample->pc = sample->registers[BP_OP_RIP];
}

/* This and the next return whether the sample is worth keeping. */
static bool finish_fetch(const struct bp_x86 *x86, struct bp_ibs_sample *sample)
{
    sample->unit = BP_MASK_IBS_FETCH;
    return sample->pc || !(x86->caps.errata & BP_ERRATUM_IBS_FETCH_ZERO);
}

static bool finish_op(const struct bp_x86 *x86, struct bp_ibs_sample *sample,
                      const struct bp_frame *interrupted)
{
    sample->unit = BP_MASK_IBS_OP;
    if (!(x86->caps.ibs & BP_IBS_CAP_RIP_INVALID) ||
        !(sample->registers[BP_OP_DATA] & BP_IBS_DATA_RIP_INVALID))
        return true;
    /* The op has no address. The interrupt's is near it. */
    if (interrupted)
        sample->pc = interrupted->pc;
    return interrupted;
}

/* Gives the core the sample that the unit holds, and returns its control register; or else 0. */
static uint64_t take_sample(struct bp_cpu *cpu, struct bp_counter *counter,
                            const struct bp_frame *interrupted)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);
    struct bp_ibs_sample *sample = &x86->ibs_sample;
    const bool op = counter->slot == BP_IBS_OP;
    const uint64_t ctl = bp_x86_read_msr(control_msr(counter));

    if (!has_sample(counter, ctl))
        return 0;
    read_registers(sample, ctl, x86->ibs_registers & (op ? OP_REGISTERS : FETCH_REGISTERS));

    const bool keep = op ? finish_op(x86, sample, interrupted) : finish_fetch(x86, sample);

    bp_overflow_ibs(cpu, counter, take_progress(x86, counter, ctl), interrupted,
                    keep ? sample : NULL);
    return ctl;
}

static enum bp_status start_ibs(struct bp_cpu *cpu, struct bp_counter *counter)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);

    if (x86->ibs_owners[counter->slot])
        return BP_BUSY;
    x86->ibs_owners[counter->slot] = counter;
    arm_unit(x86, counter, 0);
    return BP_OK;
}

void bp_ibs_disable(const struct bp_x86 *x86, uint32_t msr, uint64_t enable)
{
    if (x86->caps.errata & BP_ERRATUM_IBS_STUCK_NMI)
        bp_x86_write_msr(msr, enable);
    bp_x86_write_msr(msr, 0);
}

static void stop_ibs(struct bp_cpu *cpu, struct bp_counter *counter)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);

    /* Its registers stay as they are only until the valid bit is cleared. */
    take_sample(cpu, counter, NULL);
    bp_ibs_disable(x86, control_msr(counter), counter->code);
    x86->ibs_owners[counter->slot] = NULL;
    bp_x86_expect_late_nmi(x86);
}

static uint64_t read_ibs(struct bp_cpu *cpu, struct bp_counter *counter)
{
    return take_progress(bp_x86_of(cpu), counter, bp_x86_read_msr(control_msr(counter)));
}

/* The random low bits that a sample leaves in the op count keep it out of step with loops. */
static uint64_t head_start(const struct bp_x86 *x86, const struct bp_counter *counter, uint64_t ctl)
{
    const bool keep =
        (counter->code & BP_IBS_OP_COUNT_OPS) && (x86->caps.ibs & BP_IBS_CAP_OP_COUNT);

    return keep ? ctl & BP_IBS_OP_COUNT_RANDOM : 0;
}

static bool serve_ibs(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);
    bool served = false;

    /* One NMI may stand for both units. */
    for (unsigned unit = 0; unit < BP_IBS_UNITS; unit++) {
        struct bp_counter *counter = x86->ibs_owners[unit];
        const uint64_t ctl = counter ? take_sample(cpu, counter, interrupted) : 0;

        if (!ctl)
            continue;
        arm_unit(x86, counter, head_start(x86, counter, ctl));
        bp_x86_expect_late_nmi(x86);
        served = true;
    }
    return served;
}

const struct bp_pmu bp_ibs = {
    .name = "ibs",
    .accept = accept_ibs,
    .start = start_ibs,
    .stop = stop_ibs,
    .read = read_ibs,
    .overflow = serve_ibs,
};
