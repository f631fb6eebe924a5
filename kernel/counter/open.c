/* Opens a measurement: checks it, finds a PMU for each event, and attaches it to tasks. */
#include "kernel/counter/core.h"

/* The first fault is the one that the caller hears of. */
static void blame(struct bp_measurement *measurement, uint32_t culprit, enum bp_status status)
{
    if (measurement->status != BP_OK)
        return;
    measurement->culprit = culprit;
    measurement->status = status;
}

static bool has_cpu(const struct bp_settings *settings, uint32_t cpu)
{
    return settings->cpus[cpu / 8] >> cpu % 8 & 1;
}

static unsigned id_count(const struct bp_settings *settings)
{
    return settings->pid_count + settings->tid_count;
}

static bool has_tasks(const struct bp_port *port)
{
    return BP_WITH_TASKS && port->each_task;
}

/* 0 if it lacks nothing that these settings need. */
static uint32_t lack_of(const struct bp_port *port, const struct bp_settings *settings)
{
    if ((id_count(settings) != 0 || (settings->flags & BP_PER_THREAD)) && !has_tasks(port))
        return BP_LACKS_TASKS;
    if ((settings->flags & BP_CHAINS) && !(BP_WITH_CHAINS && port->readable))
        return BP_LACKS_CHAINS;
    return 0;
}

static enum bp_status check_settings(struct bp_measurement *measurement)
{
    const struct bp_system *system = measurement->system;
    const struct bp_settings *settings = &measurement->settings;

    if (settings->event_count == 0 || id_count(settings) > BP_MAX_IDS)
        return BP_INVALID;
    measurement->culprit = lack_of(system->port, settings);
    if (measurement->culprit)
        return BP_UNSUPPORTED;
    if ((settings->flags & BP_STREAM) && system->stream)
        return BP_BUSY;
    return settings->event_count > BP_MAX_EVENTS ? BP_TOO_MANY : BP_OK;
}

static void choose_cpus(struct bp_measurement *measurement)
{
    struct bp_settings *settings = &measurement->settings;
    bool any = false;

    for (uint32_t cpu = 0; cpu < BP_MAX_CPUS; cpu++) {
        if (!has_cpu(settings, cpu))
            continue;
        any = true;
        if (cpu >= measurement->system->control->target.cpus)
            blame(measurement, cpu, BP_NO_CPU);
    }
    if (!any)
        memset(settings->cpus, UINT8_MAX, sizeof settings->cpus);
}

static bool find_slots(struct bp_measurement *measurement)
{
    const uint32_t count = measurement->settings.event_count;

    /* Until some CPU accepts them. */
    measurement->unsupported = bp_slot_bit(count - 1) * 2 - 1;
    measurement->events = measurement->unsupported;
    while (measurement->events & measurement->system->open) {
        if (++measurement->first + count > BP_MAX_EVENTS)
            return false;
        measurement->events <<= 1;
    }
    return true;
}

static void copy_events(struct bp_measurement *measurement, const struct bp_event *events)
{
    struct bp_event *event = &measurement->system->events[measurement->first];

    memcpy(event, events, measurement->settings.event_count * sizeof *events);
    for (uint32_t i = 0; i < measurement->settings.event_count; i++, event++) {
        if (!(event->flags & (BP_EVENT_USER | BP_EVENT_KERNEL)) ||
            (i == 0 && (event->flags & BP_EVENT_GROUPED)) || event->period > BP_PERIOD_MAX ||
            (event->period ? !(measurement->settings.flags & BP_STREAM) : event->frequency))
            blame(measurement, i, BP_INVALID);
        if (event->frequency && event->period > BP_ADAPTED_PERIOD_MAX)
            event->period = BP_ADAPTED_PERIOD_MAX;
    }
}

/* Lets NMIs reach a PMU. It stays listed after the counter is closed, for those that come late. */
static void add_sampler(struct bp_cpu *cpu, unsigned pmu)
{
    cpu->samplers |= 1U << pmu;
    if (BP_FOR_SPEED)
        cpu->sole_sampler = cpu->samplers == 1U << pmu ? cpu->pmus[pmu] : NULL;
}

/* An event that the kernel never reports would read as 0. */
static bool is_reported(const struct bp_port *port, uint64_t event)
{
    if (event == BP_CONTEXT_SWITCHES || event == BP_CPU_MIGRATIONS)
        return has_tasks(port);
    return event <= BP_TASK_CLOCK || (event < BP_SOFTWARE_EVENTS && port->reports_faults);
}

static bool find_pmu(struct bp_cpu *cpu, struct bp_counter *counter)
{
    const struct bp_event *event = counter->event;

    for (unsigned i = 0; i < BP_MAX_PMUS && cpu->pmus[i]; i++) {
        if (!cpu->pmus[i]->accept(cpu, counter))
            continue;
        counter->pmu = cpu->pmus[i];
        if (event->period)
            add_sampler(cpu, i);
        return true;
    }
    if (!BP_WITH_SOFTWARE_EVENTS || event->type != BP_TYPE_SOFTWARE ||
        !is_reported(cpu->system->port, event->config))
        return false;
    cpu->software |= counter->bit;
    return true;
}

static void add_counter(struct bp_cpu *cpu, struct bp_counter *counter)
{
    counter->next = cpu->open_counters;
    cpu->open_counters = counter;
    cpu->open |= counter->bit;
    counter->leader->group |= counter->bit;
    counter->period = counter->event->period;
    if (!counter->period)
        return;
    cpu->sampling |= counter->bit;
    counter->burst_left = bp_burst_limit(counter->event);
    bp_plan_period(cpu, counter);
    counter->left = counter->span;
}

static void open_on_cpu(struct bp_cpu *cpu, void *argument)
{
    struct bp_measurement *measurement = argument;
    struct bp_counter *counter = &cpu->counters[measurement->first];
    struct bp_counter *leader = counter;

    if (measurement->settings.flags & BP_STREAM)
        cpu->samplers = 0;
    if (!bp_follows_tasks(measurement))
        cpu->own |= measurement->events;
    for (unsigned i = 0; i < measurement->settings.event_count; i++, counter++) {
        memset(counter, 0, sizeof *counter);
        counter->event_code = (uint8_t)i;
        counter->index = (uint8_t)(measurement->first + i);
        counter->bit = bp_slot_bit(counter->index);
        counter->event = &cpu->system->events[counter->index];
        if (!(counter->event->flags & BP_EVENT_GROUPED))
            leader = counter;
        counter->leader = leader;
        if (!has_cpu(&measurement->settings, cpu->index) || !find_pmu(cpu, counter))
            continue;
        add_counter(cpu, counter);
        measurement->unsupported &= ~bp_slot_bit(i);
        if (counter != leader && !bp_group_fits(cpu, leader))
            blame(measurement, leader->event_code, BP_GROUP_TOO_BIG);
    }
}

static void open_counters(struct bp_measurement *measurement, const struct bp_event *events)
{
    bp_visit_cpus(measurement->system, open_on_cpu, measurement);
    BP_FOR_EACH_BIT (i, measurement->unsupported) {
        if (!(events[i].flags & BP_EVENT_OPTIONAL))
            blame(measurement, (uint32_t)i, BP_UNSUPPORTED);
    }
}

static void attach_task(struct bp_cpu *cpu, struct bp_task *task, void *argument)
{
    struct bp_measurement *measurement = argument;
    const struct bp_settings *settings = &measurement->settings;
    uint64_t matches = 0;

    if (task->exited)
        return;
    /* Nothing has kept this up while no event was open. */
    if (cpu->system->open == measurement->events)
        task->last_cpu = NULL;
    if (settings->flags & BP_STREAM)
        task->reported = cpu->system->reported;
    for (unsigned i = 0; i < id_count(settings); i++) {
        if (settings->ids[i] == (i < settings->pid_count ? task->id.pid : task->id.tid))
            matches |= bp_slot_bit(i);
    }
    memset(&task->tallies[measurement->first], 0, settings->event_count * sizeof *task->tallies);
    if (!matches)
        return;
    measurement->found_ids |= matches;
    measurement->tasks++;
    task->events |= measurement->events;
    if (settings->flags & BP_PAUSED)
        task->paused |= measurement->events;
}

/*
 * The walk holds the lock that fork and exit hold. A thread that starts before it is found by it,
 * and one that starts after it inherits.
 */
static void attach_tasks(struct bp_measurement *measurement)
{
    struct bp_system *system = measurement->system;
    const struct bp_settings *settings = &measurement->settings;

    if (settings->flags & BP_INHERIT)
        system->inherited |= measurement->events;
    if ((settings->flags & BP_INHERIT) || settings->pid_count != 0)
        system->inherited_threads |= measurement->events;
    bp_visit_tasks(system, attach_task, measurement);
    for (unsigned i = 0; i < id_count(settings); i++) {
        if (!(measurement->found_ids >> i & 1))
            blame(measurement, settings->ids[i], BP_NO_TASK);
    }
}

enum bp_status bp_open(struct bp_measurement *measurement, struct bp_system *system,
                       const struct bp_settings *settings, const struct bp_event *events)
{
    *measurement = (struct bp_measurement){.system = system};
    measurement->settings = *settings;

    const enum bp_status status = check_settings(measurement);

    if (status != BP_OK)
        return status;
    if (!find_slots(measurement))
        return BP_TOO_MANY;
    choose_cpus(measurement);
    copy_events(measurement, events);
    if (measurement->status != BP_OK)
        return measurement->status;

    system->open |= measurement->events;
    if (measurement->settings.flags & BP_STREAM)
        system->stream = measurement;
    open_counters(measurement, events);
    if (BP_WITH_TASKS)
        attach_tasks(measurement);
    if (measurement->status != BP_OK)
        bp_close(measurement);
    else if (system->stream == measurement)
        bp_stream_open(measurement);
    return measurement->status;
}
