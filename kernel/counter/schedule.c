/*
 * Gives the hardware's counters to events, and credits what they count to CPUs and tasks.
 *
 * A counter is not saved and restored with its task. It runs on, and each switch credits the
 * difference to the task that leaves, and to the CPU. So a switch between measured tasks writes no
 * register, and a total is a sum over CPUs, whatever has forked or exited.
 */
#include "kernel/counter/core.h"

static inline void credit(struct bp_tally *tally, uint64_t events, uint64_t elapsed)
{
    tally->count += events;
    tally->enabled += elapsed;
    tally->running += elapsed;
}

void bp_account(struct bp_cpu *cpu)
{
    const uint64_t now = cpu->hal.run_clock();
    const uint64_t elapsed = now - cpu->accounted;
    struct bp_task *task = BP_WITH_TASKS ? cpu->task : NULL;

    cpu->accounted = now;
    BP_FOR_EACH_BIT (slot, cpu->loaded) {
        struct bp_counter *counter = &cpu->counters[slot];
        const uint64_t fresh = counter->pmu->read(cpu, counter);
        const uint64_t events = fresh + counter->unsettled;

        counter->left -= (int64_t)fresh;
        counter->unsettled = 0;
        if (!(cpu->wanted & bp_slot_bit(slot)))
            continue;
        credit(&counter->tally, events, elapsed);
        if (task)
            credit(&task->tallies[slot], events, elapsed);
    }
    BP_FOR_EACH_BIT (slot, cpu->wanted & ~cpu->loaded) {
        cpu->counters[slot].tally.enabled += elapsed;
        if (task)
            task->tallies[slot].enabled += elapsed;
    }
}

static void unload(struct bp_cpu *cpu, bp_event_set events)
{
    BP_FOR_EACH_BIT (slot, events & cpu->loaded) {
        struct bp_counter *counter = &cpu->counters[slot];

        counter->pmu->stop(cpu, counter);
    }
    cpu->loaded &= ~events;
}

/* All of the group, or none of it. */
static bool load(struct bp_cpu *cpu, bp_event_set group)
{
    BP_FOR_EACH_BIT (slot, group) {
        struct bp_counter *counter = &cpu->counters[slot];

        if (counter->pmu->start(cpu, counter) != BP_OK) {
            unload(cpu, group);
            return false;
        }
        cpu->loaded |= bp_slot_bit(slot);
    }
    return true;
}

void bp_schedule(struct bp_cpu *cpu)
{
    const bp_event_set first = ~(bp_slot_bit(cpu->first_turn) - 1);

    unload(cpu, cpu->loaded);
    cpu->planned = cpu->wanted;
    for (bp_event_set waiting = cpu->wanted; waiting;) {
        const unsigned slot = bp_lowest_bit(waiting & first ? waiting & first : waiting);
        const bp_event_set group = cpu->counters[slot].group & waiting;

        load(cpu, group);
        waiting &= ~group;
    }
}

bool bp_group_fits(struct bp_cpu *cpu, bp_event_set group)
{
    unload(cpu, cpu->loaded);

    const bool fits = load(cpu, group);

    bp_schedule(cpu);
    return fits;
}

static inline void refresh(struct bp_cpu *cpu)
{
    const struct bp_task *task = BP_WITH_TASKS ? cpu->task : NULL;
    const bp_event_set wanted =
        (cpu->own | (task ? task->events & ~task->paused : 0)) & cpu->enabled;

    cpu->wanted = wanted;
    if (wanted == cpu->planned)
        return;

    /* A counter that nobody wants just now may run on, unless it samples or keeps another out. */
    const bp_event_set idle = cpu->planned & ~wanted;

    if ((wanted & ~cpu->loaded) || (idle & (cpu->sampling | ~cpu->enabled)))
        bp_schedule(cpu);
}

void bp_refresh(struct bp_cpu *cpu)
{
    refresh(cpu);
}

/* The event happens in the caller of the function whose frame record this is. */
static inline void count_in_caller(struct bp_cpu *cpu, enum bp_software_event event,
                                   const uintptr_t *frame_record)
{
    const struct bp_frame frame = {.pc = frame_record[1], .fp = frame_record[0], .kernel = true};

    bp_count_software(cpu, event, &frame, NULL);
}

void bp_switch_counters(struct bp_cpu *cpu, struct bp_task *next)
{
    if (next == cpu->task)
        return;
    bp_enter(cpu);
    if (BP_WITH_SOFTWARE_EVENTS && cpu->software)
        count_in_caller(cpu, BP_CONTEXT_SWITCHES, __builtin_frame_address(0));
    bp_account(cpu);
    cpu->task = next;
    refresh(cpu);
    if (BP_WITH_SOFTWARE_EVENTS && next && next->last_cpu != cpu) {
        if (next->last_cpu && cpu->software)
            count_in_caller(cpu, BP_CPU_MIGRATIONS, __builtin_frame_address(0));
        next->last_cpu = cpu;
    }
    bp_leave(cpu);
}
