/* The words for a target's shortcomings, and for a program's faults. */
#include "host/session/notes.h"

#include <inttypes.h>

#include "host/base/error.h"
#include "host/events/names.h"
#include "host/machine/status_line.h"

enum {
    PAGE_FAULT_VECTOR = 14
};

void note_coarse_clocks(const struct run *run, const struct bp_pmu_report *pmu)
{
    if (pmu->samples_clocks || (pmu->findings & BP_FOUND_TIMER_SAMPLING))
        return;
    for (const struct run_event *event = run->events; event < run->events + run->event_count;
         event++) {
        if (event_is_clock(&event->event) && event->event.period) {
            note("%s is sampled at the kernel's tick: no faster, and not while interrupts are off "
                 "(cycles has neither limit)",
                 event->name);
            return;
        }
    }
}

static bool has_data_address(const struct bp_event *event)
{
    if (event->type == BP_TYPE_SOFTWARE)
        return event->config == BP_PAGE_FAULTS || event->config == BP_MINOR_FAULTS ||
               event->config == BP_MAJOR_FAULTS;
    return event->type == BP_TYPE_IBS_OP || (event->flags & BP_EVENT_PRECISE);
}

void note_missing_addresses(const struct run *run)
{
    for (uint32_t i = 0; i < run->event_count; i++) {
        if (has_data_address(&run->events[i].event))
            return;
    }
    note("these samples have no data addresses (those of ibs_op//, cycles:p and faults do)");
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
