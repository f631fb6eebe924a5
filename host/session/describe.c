/* Puts a target's own account of itself into words. */
#include "host/session/describe.h"

#include <string.h>

#include "host/base/text.h"
#include "host/events/names.h"

enum {
    CPUID_SIGNATURE_LEAF = 1
};

/* nullptr for real hardware. */
static char *model_name(const struct bp_pmu_report *pmu)
{
    g_autofree char *brand = text_printable(pmu->brand, sizeof pmu->brand);

    if (!g_str_has_prefix(brand, VPMU_BRAND))
        return nullptr;
    return g_strdup(g_strstrip(brand + strlen(VPMU_BRAND)));
}

struct vpmu_cpu_model *describe_model(const struct bp_pmu_report *pmu,
                                      const struct machine_options *options)
{
    const struct vpmu_options given = machine_pmu_options(options);
    g_autofree char *name = model_name(pmu);
    g_auto(GStrv) shipped = vpmu_list_models();

    /* A target's brand is never taken as a path. */
    if (!name || !(given.cpu_model || g_strv_contains((const char *const *)shipped, name)))
        return nullptr;
    return vpmu_load_model(given.cpu_model ? given.cpu_model : name, given.overrides, nullptr);
}

struct bp_pmu_report describe_pmu(const struct vpmu_cpu_model *model)
{
    const struct vpmu_leaf first = vpmu_cpu_model_leaf(model, 0, 0);
    const uint32_t vendor[] = {first.ebx, first.edx, first.ecx};
    struct bp_pmu_report pmu = {
        .signature = vpmu_cpu_model_leaf(model, CPUID_SIGNATURE_LEAF, 0).eax,
        .ibs_capabilities = model->caps.ibs,
        .counters = model->caps.counters,
        .fixed_counters = __builtin_popcount(model->caps.fixed_counters),
        .counter_width = model->caps.counter_bits,
    };

    memcpy(pmu.vendor, vendor, sizeof pmu.vendor);
    g_snprintf(pmu.brand, sizeof pmu.brand, VPMU_BRAND " %s", model->name);
    return pmu;
}

struct run *describe_run(const struct bp_control *control, const struct machine_options *options)
{
    g_autoptr(VpmuCpuModel) model = describe_model(&control->target.pmu, options);
    struct run *run = run_from_control(control);

    run->agentless = !control->state.agent;
    run->cpu_model = model_name(&control->target.pmu);
    for (uint32_t i = 0; i < run->event_count; i++) {
        struct run_event *event = &run->events[i];

        g_free(event->name);
        event->name = event_name(&event->event);
        if (model)
            event->modelled = vpmu_event_support(model, &event->event) == VPMU_MODELLED;
        else
            event->modelled = run->cpu_model && event->event.type != BP_TYPE_SOFTWARE;
    }
    return run;
}
