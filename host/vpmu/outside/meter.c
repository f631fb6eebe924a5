/* Counts events while a CPU is active, and takes their samples. */
#include "host/vpmu/outside/observed.h"
#include "host/vpmu/pmu/ibs_sample.h"

enum {
    SMOOTHING = 4,
    COUNTS_HEAD = 4,
    COUNTS_PER_EVENT = 4,
};

static bool is_software(const struct bp_event *event, enum bp_software_event which)
{
    return event->type == BP_TYPE_SOFTWARE && event->config == which;
}

static bool is_ibs(const struct bp_event *event)
{
    return event->type == BP_TYPE_IBS_OP || event->type == BP_TYPE_IBS_FETCH;
}

static uint32_t event_count(const struct observed *cpu)
{
    return cpu->observer->plan->settings.event_count;
}

static uint64_t total_of(const struct meter *meter)
{
    return vpmu_cpu_total(meter->cpu->model, meter->watch.event, meter->watch.modes);
}

static uint64_t value_of(const struct meter *meter)
{
    return meter->count + (meter->cpu->active ? total_of(meter) - meter->since : 0);
}

/*
 * A sample stands for one period's events, and is any one of them with equal chance. So it neither
 * falls into step with a loop, nor favours the code at which the period changes. Only a period that
 * was asked for is always sampled at its end.
 */
static void set_due(struct meter *meter)
{
    meter->due = meter->sampled + meter->period;
    if (meter->event->frequency || is_ibs(meter->event))
        meter->due -= (__uint128_t)meter->period * vpmu_random(&meter->cpu->random) >> 32;
}

static void watch_for_due(struct meter *meter)
{
    if (meter->period)
        vpmu_cpu_watch(meter->cpu->model, &meter->watch, meter->since + meter->due - meter->count);
}

static void adapt_period(struct meter *meter, uint64_t value)
{
    const uint64_t ticks = value_of(&meter->cpu->clock);
    const double events = (double)(value - meter->adapted.value);
    const double elapsed =
        (double)MAX(ticks - meter->adapted.ticks, 1) * meter->cpu->observer->tick;
    const double ideal = events * OUTSIDE_CLOCK_HZ / meter->event->frequency / elapsed;

    /* A burst must not make the period so long that the next one is missed. */
    const double step = (MIN(ideal, 2.0 * SMOOTHING * meter->period) - meter->period) / SMOOTHING;

    meter->period = (uint64_t)CLAMP(meter->period + step + 0.5, 1, BP_PERIOD_MAX);
    meter->adapted.value = value;
    meter->adapted.ticks = ticks;
}

/* Fails for one that the event's filters reject. */
static bool describe_ibs(const struct meter *meter, const struct vpmu_retired *retired,
                         struct bp_ibs_sample *ibs)
{
    const struct bp_x86_caps *caps = meter->cpu->observer->caps;
    const struct vpmu_guest *guest = meter->cpu->model->machine->guest;
    const uint64_t control = meter->event->config;

    if (meter->event->type == BP_TYPE_IBS_OP) {
        *ibs = (struct bp_ibs_sample){retired->address,
                                      BP_MASK_IBS_OP,
                                      BP_OP_REGISTERS,
                                      {control | BP_IBS_OP_ENABLE | BP_IBS_OP_VALID}};
        vpmu_ibs_describe_op(ibs->registers, caps, guest, retired);
        return vpmu_ibs_op_passes(control, retired);
    }
    *ibs = (struct bp_ibs_sample){retired->address,
                                  BP_MASK_IBS_FETCH,
                                  BP_FETCH_REGISTERS,
                                  {control | BP_IBS_FETCH_ENABLE | BP_IBS_FETCH_VALID}};
    vpmu_ibs_describe_fetch(ibs->registers, caps, guest, retired);
    return vpmu_ibs_fetch_passes(control, retired);
}

static void write_sample(struct meter *meter, const struct vpmu_retired *retired,
                         const struct call_link *leaf, uint64_t weight)
{
    struct observed *cpu = meter->cpu;
    const bool chain = cpu->observer->plan->settings.flags & BP_CHAINS;
    struct tracker_walk walk = tracker_walk(&cpu->tracker);
    struct sample_writer writer;
    struct bp_ibs_sample ibs;

    observed_writer(cpu, &writer, observer_now(cpu->observer));
    writer.sample.event = meter - cpu->meters;
    writer.sample.period = weight;
    writer.sample.parts = cpu->tracker.marks & MARK_IDLE ? BP_MASK_HALTED : 0;
    if (is_ibs(meter->event)) {
        if (!describe_ibs(meter, retired, &ibs))
            return;
        writer.sample.parts |= ibs.unit;
        writer.sample.ibs = &ibs;
    }
    sample_writer_begin(&writer, leaf, chain);
    for (const struct call_link *link; chain && (link = tracker_next(&walk));) {
        if (!sample_writer_add(&writer, link))
            break;
    }
    sample_writer_finish(&writer);
}

/* One instruction can take many periods' cycles. Its sample then stands for them all. */
static void take_sample(struct vpmu_watch *watch, const struct vpmu_retired *retired)
{
    struct meter *meter = watch->owner;
    struct observed *cpu = meter->cpu;
    const uint64_t value = value_of(meter);
    const uint64_t before = meter->sampled;
    const struct call_link leaf = {retired->address, .origin = cpu->model->note,
                                   .mode = retired->mode};

    meter->sampled += meter->period;
    if (meter->event->frequency && watch->event != VPMU_CLOCK)
        adapt_period(meter, value);
    for (set_due(meter); meter->due <= value; set_due(meter))
        meter->sampled += MAX((value - meter->sampled) / meter->period, 1) * meter->period;

    const uint64_t weight = meter->sampled - before;

    if (cpu->observer->census)
        census_add(cpu->observer->census, observed_context(cpu), &leaf, meter - cpu->meters,
                   weight);
    else
        write_sample(meter, retired, &leaf, weight * meter->scale);
    watch_for_due(meter);
}

static unsigned modes_of(const struct bp_event *event)
{
    return (event->flags & BP_EVENT_KERNEL ? VPMU_IN(VPMU_KERNEL) : 0) |
           (event->flags & BP_EVENT_USER ? VPMU_IN(VPMU_USER) : 0);
}

static void reset_meter(struct observed *cpu, uint32_t index)
{
    const struct observer *observer = cpu->observer;
    const struct bp_event *event = &observer->plan->events[index];
    const bool clock = is_software(event, BP_CPU_CLOCK) || is_software(event, BP_TASK_CLOCK);
    const enum vpmu_event counted = clock ? VPMU_CLOCK : vpmu_event_of(observer->caps, event);
    struct meter *meter = &cpu->meters[index];

    *meter = (struct meter){.cpu = cpu, .event = event, .scale = clock ? observer->tick : 1};
    if (counted == VPMU_NO_EVENT || (observer->plan->unsupported >> index & 1))
        return;
    meter->watch = (struct vpmu_watch){counted, modes_of(event), take_sample, meter};
    if (observer->plan->exact)
        meter->period = counted >= VPMU_STATIC_EVENTS && !(observer->plan->total_only >> index & 1);
    else if (event->period)
        meter->period = MAX(event->period / meter->scale, 1);
    set_due(meter);
    cpu->model->machine->wanted_parts |= is_ibs(event) ? VPMU_ALL_PARTS : vpmu_event_parts(counted);
}

void meters_reset(struct observed *cpu)
{
    cpu->clock = (struct meter){.watch = {VPMU_CLOCK, VPMU_IN_ALL_MODES}, .cpu = cpu};
    cpu->halted_time = 0;
    cpu->random = cpu - cpu->observer->cpus;
    memset(cpu->taken, 0, sizeof cpu->taken);
    for (uint32_t i = 0; i < event_count(cpu); i++)
        reset_meter(cpu, i);
}

void meters_start(struct observed *cpu)
{
    cpu->active = true;
    cpu->halted_from = cpu->observer->now;
    cpu->clock.since = total_of(&cpu->clock);
    for (struct meter *meter = cpu->meters; meter < cpu->meters + event_count(cpu); meter++) {
        meter->since = total_of(meter);
        watch_for_due(meter);
    }
}

void meters_stop(struct observed *cpu)
{
    meters_count_halt(cpu);
    cpu->clock.count = value_of(&cpu->clock);
    for (struct meter *meter = cpu->meters; meter < cpu->meters + event_count(cpu); meter++) {
        meter->count = value_of(meter);
        vpmu_cpu_unwatch(cpu->model, &meter->watch);
    }
    cpu->active = false;
}

static void sample_halt(struct meter *meter, uint64_t from, uint64_t to)
{
    struct observed *cpu = meter->cpu;
    const uint64_t period = meter->period * meter->scale;
    struct sample_writer writer;

    for (uint64_t time = from + period - meter->halted % period; time <= to; time += period) {
        observed_writer(cpu, &writer, MAX(time, cpu->buffer.time));
        writer.space = nullptr;
        writer.sample.event = meter - cpu->meters;
        writer.sample.period = period;
        writer.sample.parts = BP_MASK_HALTED;
        sample_writer_begin(&writer, &cpu->last, false);
        sample_writer_finish(&writer);
    }
}

void meters_count_halt(struct observed *cpu)
{
    const uint64_t from = cpu->halted_from;
    const uint64_t to = cpu->observer->now;

    if (!cpu->halted || !cpu->active)
        return;
    cpu->halted_from = to;
    cpu->halted_time += to - from;
    for (struct meter *meter = cpu->meters; meter < cpu->meters + event_count(cpu); meter++) {
        if (!is_software(meter->event, BP_CPU_CLOCK) || !(meter->event->flags & BP_EVENT_KERNEL))
            continue;
        if (meter->period)
            sample_halt(meter, from, to);
        meter->halted += to - from;
    }
}

void meters_write_counts(struct observed *cpu, enum bp_counts_kind kind, uint64_t serial)
{
    const uint64_t time = value_of(&cpu->clock) * cpu->observer->tick + cpu->halted_time;

    for (uint32_t first = 0; first < event_count(cpu); first += BP_COUNTS_BATCH) {
        const uint32_t batch = MIN(event_count(cpu) - first, BP_COUNTS_BATCH);
        uint64_t numbers[COUNTS_HEAD + COUNTS_PER_EVENT * BP_COUNTS_BATCH] = {kind, serial, first,
                                                                              batch};
        uint64_t *at = numbers + COUNTS_HEAD;

        for (uint32_t i = first; i < first + batch; i++) {
            const struct meter *meter = &cpu->meters[i];

            *at++ = value_of(meter) * meter->scale + meter->halted;
            *at++ = meter->watch.modes ? time : 0;
            *at++ = meter->watch.modes ? time : 0;
            *at++ = cpu->taken[i];
        }
        const struct bp_record record = {.time = cpu->observer->now,
                                         .kind = BP_MASK_COUNTS,
                                         .number_count = at - numbers,
                                         .string_count = 1,
                                         .numbers = numbers};

        (void)bp_buffer_record(&cpu->buffer, &record, BP_RANK_RESERVED);
    }
}
