/* Events that the kernel reports. They need no counter. */
#include "kernel/counter/core.h"

void bp_count_software(struct bp_cpu *cpu, unsigned events, const struct bp_frame *frame,
                       const uintptr_t *address)
{
    BP_FOR_EACH_COUNTER(counter, cpu, cpu->software & cpu->wanted & cpu->loaded)
    {
        if (!(events >> counter->event->config & 1) || !bp_counts_in_mode(counter, frame->kernel))
            continue;
        counter->unsettled++;
        counter->left--;
        if (counter->event->period)
            bp_sample_if_due(cpu, counter, frame, address);
    }
}

void bp_page_fault(struct bp_cpu *cpu, const struct bp_frame *faulted, uintptr_t address,
                   bool major)
{
    const enum bp_software_event kind = major ? BP_MAJOR_FAULTS : BP_MINOR_FAULTS;

    if (!(cpu->software & cpu->wanted))
        return;
    bp_enter(cpu);
    bp_count_software(cpu, 1U << BP_PAGE_FAULTS | 1U << kind, faulted, &address);
    bp_leave(cpu);
}
