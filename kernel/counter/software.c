/* Events that the kernel reports, and the two clocks. They need no counter. */
#include "kernel/counter/core.h"

static bool software_accept(struct bp_cpu *cpu, struct bp_counter *counter)
{
    (void)cpu;
    return counter->event->type == BP_TYPE_SOFTWARE && counter->event->config < BP_SOFTWARE_EVENTS;
}

static enum bp_status software_start(struct bp_cpu *cpu, struct bp_counter *counter)
{
    counter->last = cpu->accounted;
    return BP_OK;
}

static void software_stop(struct bp_cpu *cpu, struct bp_counter *counter)
{
    (void)cpu;
    (void)counter;
}

static uint64_t software_read(struct bp_cpu *cpu, struct bp_counter *counter)
{
    const uint64_t elapsed = cpu->accounted - counter->last;

    counter->last = cpu->accounted;
    return counter->event->config <= BP_TASK_CLOCK ? elapsed : 0;
}

const struct bp_pmu bp_software_pmu = {
    .name = "software",
    .accept = software_accept,
    .start = software_start,
    .stop = software_stop,
    .read = software_read,
};

void bp_count_software(struct bp_cpu *cpu, enum bp_software_event event,
                       const struct bp_frame *frame, const uintptr_t *address)
{
    const unsigned mode = frame->kernel ? BP_EVENT_KERNEL : BP_EVENT_USER;

    BP_FOR_EACH_BIT (slot, cpu->software & cpu->wanted & cpu->loaded) {
        struct bp_counter *counter = &cpu->counters[slot];

        if (counter->event->config != event || !(counter->event->flags & mode))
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
    if (!(cpu->software & cpu->wanted))
        return;
    bp_enter(cpu);
    bp_count_software(cpu, BP_PAGE_FAULTS, faulted, &address);
    bp_count_software(cpu, major ? BP_MAJOR_FAULTS : BP_MINOR_FAULTS, faulted, &address);
    bp_leave(cpu);
}
