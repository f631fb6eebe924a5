/* The choice is the one that is made for a guest's own core, but for the default events. */
#include "host/outside/planning.h"

#include "host/base/error.h"
#include "host/events/names.h"
#include "host/session/describe.h"
#include "host/session/plan.h"

/* The clock needs no part of the model, and so costs least; and it goes on through a halt. */
#define SAMPLED_BY_DEFAULT "cpu-clock"
#define COUNTED_BY_DEFAULT \
    "task-clock,cycles,instructions,branches,branch-misses,cache-references,cache-misses"
constexpr uint64_t HIGHER_HALF = UINT64_C(1) << 63;

static const char *default_events(const struct measure_options *options)
{
    if (options->outside.exact)
        return "instructions";
    return options->counting ? COUNTED_BY_DEFAULT : SAMPLED_BY_DEFAULT;
}

/* Only the guest's kernel knows what a fault or a switch is. */
static bool screen(struct outside_plan *plan, const struct plan *chosen,
                   const struct measure_options *options, GError **error)
{
    for (uint32_t i = 0; i < chosen->chosen.count; i++) {
        const struct bp_event *event = &chosen->sent[i];
        const char *name = chosen->chosen.names[i];
        const bool hidden = event->type == BP_TYPE_SOFTWARE && !event_is_clock(event);

        if (hidden && !options->counting)
            return refuse(error,
                          "%s is known only to the guest's kernel, and cannot be sampled from "
                          "outside (--inside its handler measures that)",
                          name);
        if (event_is_ibs(event) && plan->exact)
            return refuse(error, "%s takes samples, which --exact does not (leave one out)", name);
        if (hidden || (event->type == BP_TYPE_HARDWARE && event->config == BP_HARDWARE_EVENTS))
            plan->unsupported |= UINT64_C(1) << i;
        plan->events[i] = *event;
        if (plan->exact) {
            plan->events[i].period = 1;
            plan->events[i].frequency = 0;
        }
    }
    return true;
}

static struct run *describe(const struct outside_plan *plan, const struct plan *chosen,
                            const struct measure_options *options)
{
    struct bp_control control = {.target = plan->target, .settings = plan->settings};

    memcpy(control.events, plan->events, sizeof control.events);

    struct run *run = describe_run(&control, &options->target.machine);

    plan_name_events(chosen, plan->unsupported, run);
    for (uint32_t i = 0; plan->exact && i < run->event_count; i++)
        run->events[i].event = plan->events[i];
    run->origin = RUN_OUTSIDE;
    run->target =
        g_strdup(options->outside.vm ? "a guest, from outside" : "reference kernel, from outside");
    return run;
}

static uint64_t unplaced_events(const struct run *run, GPtrArray *placed)
{
    uint64_t events = 0;

    for (uint32_t i = 0; placed && i < run->event_count; i++) {
        if (run->events[i].modelled &&
            !g_ptr_array_find_with_equal_func(placed, run->events[i].name, g_str_equal, nullptr))
            events |= UINT64_C(1) << i;
    }
    return events;
}

struct run *planning_choose(struct outside_plan *plan, const struct measure_options *options,
                            uint32_t cpus, GError **error)
{
    const struct vpmu_options pmu = machine_pmu_options(&options->target.machine);
    g_autoptr(VpmuCpuModel) model = vpmu_check_options(&pmu, error);
    g_autoptr(GPtrArray) usual = g_ptr_array_new();
    __attribute__((cleanup(plan_clear))) struct plan chosen = {};
    struct measure_options with_events = *options;

    if (!model)
        return nullptr;
    g_ptr_array_add(usual, (char *)default_events(options));
    if (!with_events.events)
        with_events.events = usual;
    plan->exact = options->outside.exact;
    plan->target =
        (struct bp_target){OUTSIDE_CLOCK_HZ, HIGHER_HALF, cpus, .pmu = describe_pmu(model)};
    if (!plan_make(&chosen, &with_events, &plan->target, error) ||
        !screen(plan, &chosen, options, error))
        return nullptr;
    plan->settings = chosen.settings;
    plan->settings.flags |= options->outside.paused ? BP_PAUSED : 0;

    struct run *run = describe(plan, &chosen, options);

    plan->total_only = unplaced_events(run, options->outside.placed);
    return run;
}
