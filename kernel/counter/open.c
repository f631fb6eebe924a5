/* Opens a measurement: checks it, finds a PMU for each event, and attaches it to tasks. */
#include "kernel/counter/core.h"

/* What the visits to CPUs and tasks find out. */
struct opening {
    struct bp_measurement *measurement;
    bp_event_set supported;
    bp_event_set too_big;
    uint64_t found_ids;
};

static enum bp_status blame(struct bp_measurement *measurement, uint32_t culprit,
                            enum bp_status status)
{
    measurement->culprit = culprit;
    return status;
}

static bool has_cpu(const struct bp_settings *settings, uint32_t cpu)
{
    return settings->cpus[cpu / 8] >> cpu % 8 & 1;
}

static enum bp_status check_settings(struct bp_measurement *measurement)
{
    const struct bp_system *system = measurement->system;
    struct bp_settings *settings = &measurement->settings;
    const unsigned ids = settings->pid_count + settings->tid_count;
    bool any_cpu = false;

    if (settings->event_count == 0 || ids > BP_MAX_IDS)
        return BP_INVALID;
    if (ids != 0 && !(BP_WITH_TASKS && system->port->each_task))
        return BP_UNSUPPORTED;
    if ((settings->flags & BP_STREAM) && system->stream)
        return BP_BUSY;
    for (uint32_t cpu = 0; cpu < BP_MAX_CPUS; cpu++) {
        if (has_cpu(settings, cpu) && cpu >= system->control->target.cpus)
            return blame(measurement, cpu, BP_NO_CPU);
        any_cpu |= has_cpu(settings, cpu);
    }
    if (!any_cpu)
        memset(settings->cpus, UINT8_MAX, sizeof settings->cpus);
    return BP_OK;
}

static bool find_slots(struct bp_measurement *measurement)
{
    const uint32_t count = measurement->settings.event_count;

    if (count > BP_MAX_EVENTS)
        return false;
    for (uint32_t first = 0; first + count <= BP_MAX_EVENTS; first++) {
        measurement->first = first;
        measurement->events = (bp_slot_bit(count - 1) * 2 - 1) << first;
        if (!(measurement->events & measurement->system->open))
            return true;
    }
    return false;
}

static enum bp_status take_events(struct bp_measurement *measurement, const struct bp_event *events)
{
    for (uint32_t i = 0; i < measurement->settings.event_count; i++) {
        struct bp_event *event = &measurement->system->events[measurement->first + i];

        *event = events[i];
        if (!(event->flags & (BP_EVENT_USER | BP_EVENT_KERNEL)) ||
            (i == 0 && (event->flags & BP_EVENT_GROUPED)) || event->period > BP_PERIOD_MAX ||
            (event->frequency && !event->period) ||
            (event->period && !(measurement->settings.flags & BP_STREAM)))
            return blame(measurement, i, BP_INVALID);
        if (event->frequency && event->period > BP_ADAPTED_PERIOD_MAX)
            event->period = BP_ADAPTED_PERIOD_MAX;
    }
    return BP_OK;
}

static bool find_pmu(struct bp_cpu *cpu, struct bp_counter *counter)
{
    for (unsigned i = 0; i < BP_MAX_PMUS && cpu->pmus[i]; i++) {
        counter->pmu = cpu->pmus[i];
        if (counter->pmu->accept(cpu, counter))
            return true;
    }
    if (!BP_WITH_SOFTWARE_EVENTS)
        return false;
    counter->pmu = &bp_software_pmu;
    return counter->pmu->accept(cpu, counter);
}

/* Lets NMIs reach the counter's PMU. It stays listed afterwards, for those that come late. */
static void add_sampler(struct bp_cpu *cpu, const struct bp_pmu *pmu)
{
    const struct bp_pmu **sampler = cpu->samplers;

    while (*sampler && *sampler != pmu)
        sampler++;
    if (pmu->overflow)
        *sampler = pmu;
}

static void add_counter(struct bp_cpu *cpu, uint64_t slot)
{
    struct bp_counter *counter = &cpu->counters[slot];
    const bp_event_set bit = bp_slot_bit(slot);

    cpu->open |= bit;
    if (!counter->pmu->overflow)
        cpu->software |= bit;
    if (!counter->event->period)
        return;
    cpu->sampling |= bit;
    add_sampler(cpu, counter->pmu);
    counter->period = counter->event->period;
    counter->burst_left = bp_burst_limit(counter->event);
    bp_plan_period(cpu, counter);
    bp_begin_period(counter);
}

/* The slots of the group that starts at `leader`. */
static bp_event_set group_at(const struct bp_measurement *measurement, unsigned leader)
{
    const unsigned end = measurement->first + measurement->settings.event_count;
    bp_event_set group = bp_slot_bit(leader);

    for (unsigned slot = leader + 1;
         slot < end && (measurement->system->events[slot].flags & BP_EVENT_GROUPED); slot++)
        group |= bp_slot_bit(slot);
    return group;
}

static void open_group(struct bp_cpu *cpu, struct opening *opening, bp_event_set group)
{
    const struct bp_measurement *measurement = opening->measurement;

    BP_FOR_EACH_BIT (slot, group) {
        struct bp_counter *counter = &cpu->counters[slot];

        memset(counter, 0, sizeof *counter);
        counter->event = &cpu->system->events[slot];
        counter->event_code = (uint8_t)(slot - measurement->first);
        counter->group = group;
        if (has_cpu(&measurement->settings, cpu->index) && find_pmu(cpu, counter))
            add_counter(cpu, slot);
    }

    const bp_event_set members = group & cpu->open;

    opening->supported |= members;
    if (!bp_follows_tasks(measurement))
        cpu->own |= members;
    if (members & (members - 1)) {
        bp_account(cpu);
        if (!bp_group_fits(cpu, members))
            opening->too_big |= group;
    }
}

static void open_on_cpu(struct bp_cpu *cpu, void *argument)
{
    struct opening *opening = argument;
    const struct bp_measurement *measurement = opening->measurement;

    if (measurement->settings.flags & BP_STREAM)
        memset(cpu->samplers, 0, sizeof cpu->samplers);
    for (bp_event_set waiting = measurement->events; waiting;) {
        const bp_event_set group = group_at(measurement, bp_lowest_bit(waiting));

        open_group(cpu, opening, group);
        waiting &= ~group;
    }
}

static enum bp_status open_counters(struct opening *opening)
{
    struct bp_measurement *measurement = opening->measurement;
    const struct bp_system *system = measurement->system;

    bp_visit_cpus(system, open_on_cpu, opening);
    BP_FOR_EACH_BIT (slot, measurement->events) {
        const uint32_t index = (uint32_t)slot - measurement->first;

        if (opening->too_big & bp_slot_bit(slot))
            return blame(measurement, index, BP_GROUP_TOO_BIG);
        if (opening->supported & bp_slot_bit(slot))
            continue;
        if (!(system->events[slot].flags & BP_EVENT_OPTIONAL))
            return blame(measurement, index, BP_UNSUPPORTED);
        measurement->unsupported |= bp_slot_bit(index);
    }
    return BP_OK;
}

static void attach_task(struct bp_cpu *cpu, struct bp_task *task, void *argument)
{
    struct opening *opening = argument;
    struct bp_measurement *measurement = opening->measurement;
    const struct bp_settings *settings = &measurement->settings;
    uint64_t matches = 0;

    memset(&task->tallies[measurement->first], 0, settings->event_count * sizeof *task->tallies);
    /* Nothing has kept this up while no event was open. */
    if (cpu->system->open == measurement->events)
        task->last_cpu = NULL;
    if (settings->flags & BP_STREAM)
        task->reported = cpu->system->reported;
    for (unsigned i = 0; i < (unsigned)settings->pid_count + settings->tid_count; i++) {
        if (settings->ids[i] == (i < settings->pid_count ? task->id.pid : task->id.tid))
            matches |= bp_slot_bit(i);
    }
    if (!matches)
        return;
    opening->found_ids |= matches;
    measurement->tasks++;
    task->events |= measurement->events;
    if (settings->flags & BP_PAUSED)
        task->paused |= measurement->events;
}

/*
 * The walk holds the lock that fork and exit hold. A thread that starts before it is found by it,
 * and one that starts after it inherits.
 */
static enum bp_status attach_tasks(struct opening *opening)
{
    struct bp_measurement *measurement = opening->measurement;
    struct bp_system *system = measurement->system;
    const struct bp_settings *settings = &measurement->settings;

    if (settings->flags & BP_INHERIT)
        system->inherited |= measurement->events;
    if ((settings->flags & BP_INHERIT) || settings->pid_count != 0)
        system->inherited_threads |= measurement->events;
    bp_visit_tasks(system, attach_task, opening);
    for (unsigned i = 0; i < (unsigned)settings->pid_count + settings->tid_count; i++) {
        if (!(opening->found_ids & bp_slot_bit(i)))
            return blame(measurement, settings->ids[i], BP_NO_TASK);
    }
    return BP_OK;
}

enum bp_status bp_open(struct bp_measurement *measurement, struct bp_system *system,
                       const struct bp_settings *settings, const struct bp_event *events)
{
    struct opening opening = {.measurement = measurement};

    memset(measurement, 0, sizeof *measurement);
    measurement->system = system;
    measurement->settings = *settings;

    enum bp_status status = check_settings(measurement);

    if (status == BP_OK)
        status = find_slots(measurement) ? take_events(measurement, events) : BP_TOO_MANY;
    if (status != BP_OK)
        return status;

    system->open |= measurement->events;
    if (measurement->settings.flags & BP_STREAM)
        system->stream = measurement;
    status = open_counters(&opening);
    if (BP_WITH_TASKS && status == BP_OK)
        status = attach_tasks(&opening);
    if (status != BP_OK)
        bp_close(measurement);
    else if (system->stream == measurement)
        bp_stream_open(measurement);
    return status;
}
