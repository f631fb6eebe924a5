/* Chooses events, periods and settings. */
#include "host/session/plan.h"

#include "host/base/error.h"
#include "host/events/names.h"
#include "host/session/describe.h"

#define COUNTED_BY_DEFAULT                                                        \
    "task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions," \
    "cache-references,cache-misses"
constexpr double DEFAULT_FLUSH = 0.25;
constexpr double NANOSECOND = 1e-9;

enum {
    DEFAULT_FREQUENCY = 4000,
    MAX_FREQUENCY = 100000, /* as Linux's default limit */
    /* A first period that is too short is soon raised; one that is too long gives no samples. */
    RARE_EVENT_PERIOD = 100,
};

static uint64_t to_ticks(const struct bp_target *target, double seconds)
{
    const double longest = 0x1p62;

    return seconds > 0 ? (uint64_t)CLAMP(seconds * (double)target->clock_hz + 0.5, 1, longest) : 0;
}

static bool is_hardware(const struct bp_event *event, enum bp_hardware_event which)
{
    return event->type == BP_TYPE_HARDWARE && event->config == which;
}

static uint64_t first_period(const struct bp_event *event, const struct bp_target *target)
{
    if (is_hardware(event, BP_CYCLES) || is_hardware(event, BP_INSTRUCTIONS) ||
        is_hardware(event, BP_REF_CYCLES) || event_is_ibs(event) || event_is_clock(event))
        return MAX(target->clock_hz / event->frequency, 1);
    return event->type == BP_TYPE_SOFTWARE ? 1 : RARE_EVENT_PERIOD;
}

static void set_period(struct bp_event *event, const struct measure_options *options,
                       struct pace pace, const struct bp_target *target)
{
    if (!event->period && !event->frequency) {
        event->period = options->period;
        event->frequency = pace_is_given(options) ? options->frequency : pace.frequency;
    }
    if (!event->period) {
        event->period = first_period(event, target);
        return;
    }
    event->frequency = 0;
    if (event_is_clock(event))
        event->period = to_ticks(target, (double)event->period * NANOSECOND);
}

/* As in perf, a count that the CPU cannot give is shown as such, and the others are still taken. */
static void set_counting(struct event_list *list, uint32_t index)
{
    struct bp_event *event = &list->events[index];
    const bool grouped = (event->flags & BP_EVENT_GROUPED) ||
                         (index + 1 < list->count && (event[1].flags & BP_EVENT_GROUPED));

    event->period = 0;
    event->frequency = 0;
    event->flags &= ~BP_EVENT_PRECISE;
    if (!grouped && event->type <= BP_TYPE_RAW)
        event->flags |= BP_EVENT_OPTIONAL;
}

static void fall_back_to_timer(struct event_list *list, const struct bp_pmu_report *pmu)
{
    struct bp_event *event = &list->events[0];

    if (pmu->counters + pmu->fixed_counters > 0 || list->count != 1 ||
        !is_hardware(event, BP_CYCLES))
        return;
    note("this CPU has no counters to use, so a timer takes the samples (cpu-clock, not cycles)");
    event->type = BP_TYPE_SOFTWARE;
    event->config = BP_CPU_CLOCK;
    event->flags &= ~BP_EVENT_PRECISE;
    g_free(list->names[0]);
    list->names[0] = event_name(event);
}

static bool choose_events(struct event_list *list, const struct measure_options *options,
                          const struct bp_target *target, GError **error)
{
    const char *const usual = options->counting ? COUNTED_BY_DEFAULT : "cycles";

    for (guint i = 0; i < (options->events ? options->events->len : 1); i++) {
        const char *const text = options->events ? options->events->pdata[i] : usual;

        if (!events_parse(list, text, &target->pmu, error))
            return false;
    }
    if (options->more_events && !events_parse(list, options->more_events, &target->pmu, error))
        return false;
    if (!options->counting)
        fall_back_to_timer(list, &target->pmu);
    for (uint32_t i = 0; options->counting && i < list->count; i++) {
        if (event_is_ibs(&list->events[i]))
            return refuse(error, "%s only takes samples, and counts nothing (use bareperf record)",
                          list->names[i]);
    }
    return true;
}

static void set_up_events(struct event_list *list, const struct measure_options *options,
                          struct pace pace, const struct bp_target *target)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (options->one_group && i > 0)
            list->events[i].flags |= BP_EVENT_GROUPED;
        if (options->counting)
            set_counting(list, i);
        else
            set_period(&list->events[i], options, pace, target);
    }
}

/* A guest's driver cannot tell an event that is not modelled from one that never happens. */
static bool screen_events(struct plan *plan, const struct measure_options *options,
                          const struct bp_target *target, GError **error)
{
    /* No CPU has this one. It takes no counter, and keeps the others at their indices. */
    static const struct bp_event placeholder = {
        .type = BP_TYPE_HARDWARE,
        .flags = EVENT_BOTH_MODES | BP_EVENT_OPTIONAL,
        .config = BP_HARDWARE_EVENTS,
    };
    g_autoptr(VpmuCpuModel) model = describe_model(&target->pmu, &options->target.machine);

    for (uint32_t i = 0; i < plan->chosen.count; i++) {
        const struct bp_event *event = &plan->chosen.events[i];
        const bool usable = !model || vpmu_event_support(model, event) != VPMU_UNSUPPORTED;

        if (!usable && !(event->flags & BP_EVENT_OPTIONAL))
            return refuse(error,
                          "%s is not supported: %s lacks it, or the virtual PMU does not model it "
                          "(see bareperf list --cpu-model %s)",
                          plan->chosen.names[i], model->name, model->name);
        plan->sent[i] = usable ? *event : placeholder;
    }
    return true;
}

static uint16_t add_ids(uint32_t *ids, const GArray *list)
{
    uint16_t count = 0;

    for (; list && count < list->len; count++)
        ids[count] = g_array_index(list, uint32_t, count);
    return count;
}

static bool choose_cpus(struct bp_settings *settings, const GArray *cpus,
                        const struct bp_target *target, GError **error)
{
    for (guint i = 0; cpus && i < cpus->len; i++) {
        const uint32_t cpu = g_array_index(cpus, uint32_t, i);

        if (cpu >= target->cpus)
            return refuse(error, "there is no CPU %u (the target's last is CPU %u)", cpu,
                          target->cpus - 1);
        settings->cpus[cpu / CHAR_BIT] |= 1U << cpu % CHAR_BIT;
    }
    return true;
}

bool plan_make(struct plan *plan, const struct measure_options *options,
               const struct bp_target *target, GError **error)
{
    struct bp_settings *settings = &plan->settings;

    if (!choose_events(&plan->chosen, options, target, error))
        return false;

    const struct pace usual = {options->frequency == OPTION_RATE_MAX ? MAX_FREQUENCY
                                                                     : DEFAULT_FREQUENCY,
                               options->flush > 0 ? options->flush : DEFAULT_FLUSH};
    const struct pace pace = pace_for_link(usual, plan->demand, &plan->chosen, options, target);

    set_up_events(&plan->chosen, options, pace, target);
    if (!screen_events(plan, options, target, error))
        return false;
    *settings = (struct bp_settings){
        .flags = BP_STREAM | (options->chains ? BP_CHAINS : 0) |
                 (options->per_thread ? BP_PER_THREAD : 0) |
                 (options->overwrite ? BP_OVERWRITE : 0),
        .event_count = plan->chosen.count,
        .ring_size = (uint32_t)options->ring_size,
        .flush = to_ticks(target, pace.flush),
        .interval = to_ticks(target, options->interval),
        .duration = to_ticks(target, options->duration),
    };
    /* Nobody is waiting for a flight recorder's blocks, and full ones reach further back. */
    if (options->overwrite)
        settings->flush = 0;
    settings->pid_count = add_ids(settings->ids, options->pids);
    settings->tid_count = add_ids(settings->ids + settings->pid_count, options->tids);
    if (options->inherit && settings->pid_count + settings->tid_count > 0)
        settings->flags |= BP_INHERIT;
    return choose_cpus(settings, options->cpus, target, error);
}

void plan_follow_program(struct plan *plan, const struct measure_options *options, uint32_t pid)
{
    plan->settings.ids[0] = pid;
    /* Without inheritance a new thread is left out, as a child is. Its first thread has its id. */
    if (options->inherit) {
        plan->settings.flags |= BP_INHERIT;
        plan->settings.pid_count = 1;
    } else {
        plan->settings.tid_count = 1;
    }
}

void plan_clear(struct plan *plan)
{
    events_clear(&plan->chosen);
}

void plan_name_events(const struct plan *plan, uint64_t unsupported, struct run *run)
{
    for (uint32_t i = 0; i < MIN(run->event_count, plan->chosen.count); i++) {
        struct run_event *event = &run->events[i];

        g_free(event->name);
        event->name = g_strdup(plan->chosen.names[i]);
        event->event = plan->chosen.events[i];
        event->unsupported = (unsupported >> i & 1) != 0;
    }
}
