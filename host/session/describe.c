/* Puts a target's own account of itself into words. */
#include "host/session/describe.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/events/names.h"
#include "host/machine/status_line.h"

enum {
    CPUID_SIGNATURE_LEAF = 1,
    PAGE_FAULT_VECTOR = 14,
};

/* NULL for real hardware. */
static char *model_name(const struct bp_pmu_report *pmu)
{
    g_autofree char *brand = text_printable(pmu->brand, sizeof pmu->brand);

    if (!g_str_has_prefix(brand, VPMU_BRAND))
        return NULL;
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
        return NULL;
    return vpmu_load_model(given.cpu_model ? given.cpu_model : name, given.overrides, NULL);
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

void note_findings(const struct bp_pmu_report *pmu, uint32_t known)
{
    static const struct {
        enum bp_finding finding;
        const char *text;
    } notes[] = {
        {BP_FOUND_MSR_FAULT, "a PMU register that CPUID promises raises #GP, and is left alone"},
        {BP_FOUND_HELD_COUNTER, "firmware holds a counter, which is left alone"},
        {BP_FOUND_DEAD_COUNTER, "a counter stays at zero, and is not used"},
        {BP_FOUND_SLOW_COUNTER, "a counter is far off on a known loop, and is not used"},
        {BP_FOUND_LATE_NMI, "some NMIs came late, after their overflow had been served"},
        {BP_FOUND_IBS_UNUSABLE,
         "CPUID promises IBS, but it cannot be used (bareperf probe says why)"},
    };
    uint32_t findings = pmu->findings & ~known;

    /* That is how a hypervisor with no PMU looks, which the events' own messages cover. */
    if (pmu->counters == 0)
        findings &= ~BP_FOUND_DEAD_COUNTER;
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++) {
        if (findings & notes[i].finding)
            note("%s", notes[i].text);
    }
}

static char *fault_text(const struct fault_record *fault)
{
    static const char *const names[] = {
        [0] = "a divide error",
        [1] = "a debug trap",
        [3] = "a breakpoint",
        [6] = "an invalid opcode",
        [12] = "a stack fault",
        [13] = "a general protection fault",
        [16] = "a floating-point exception",
        [17] = "an alignment check",
        [19] = "a SIMD exception",
    };

    if (fault->vector == PAGE_FAULT_VECTOR)
        return g_strdup_printf("a page fault on 0x%" PRIx64, fault->address);
    if (fault->vector < G_N_ELEMENTS(names) && names[fault->vector])
        return g_strdup(names[fault->vector]);
    return g_strdup_printf("exception %" PRIu64, fault->vector);
}

void note_fault(void *context, const struct record *record, const char *comm,
                const struct place *place)
{
    (void)context;
    if (record->kind != RECORD_FAULT)
        return;

    g_autofree char *what = fault_text(&record->fault);

    status_line_give_way(true);
    note("%s (pid %u) died of %s, at 0x%" PRIx64 " in %s (%s)", comm, record->task.pid, what,
         record->fault.pc, place_symbol_name(place), place_image_name(place));
}
