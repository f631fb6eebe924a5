/*
 * Gives the hardware's counters to events, and credits what they count to CPUs and tasks.
 *
 * A counter is not saved and restored with its task. It runs on, and each switch credits the
 * difference to the task that leaves, and to the CPU. So a switch between measured tasks writes no
 * register, and a total is a sum over CPUs, whatever has forked or exited.
 */
#include "kernel/counter/core.h"

static inline void credit(struct bp_tally *tally, uint64_t events, uint64_t enabled,
                          uint64_t running)
{
    tally->count += events;
    tally->enabled += enabled;
    tally->running += running;
}

static inline uint64_t take_events(struct bp_cpu *cpu, struct bp_counter *counter, uint64_t elapsed)
{
    uint64_t events = 0;

    if (counter->pmu)
        events = counter->pmu->read(cpu, counter);
    else if (counter->event->config <= BP_TASK_CLOCK)
        events = elapsed;
    counter->left -= (int64_t)events;
    events += counter->unsettled;
    counter->unsettled = 0;
    return events;
}

void bp_account(struct bp_cpu *cpu)
{
    const uint64_t elapsed = cpu->hal.run_clock() - cpu->accounted;

    cpu->accounted += elapsed;
    for (struct bp_counter *counter = cpu->open_counters; counter; counter = counter->next) {
        uint64_t events = 0;
        uint64_t running = 0;

        if (counter->bit & cpu->loaded) {
            events = take_events(cpu, counter, elapsed);
            running = elapsed;
        }
        if (!(counter->bit & cpu->wanted))
            continue;
        credit(&counter->tally, events, elapsed, running);
        if (BP_WITH_TASKS && cpu->task)
            credit(&cpu->task->tallies[counter->index], events, elapsed, running);
    }
}

/* None of `events` comes before `counter`. */
static void unload(struct bp_cpu *cpu, struct bp_counter *counter, bp_event_set events)
{
    for (; events & cpu->loaded; counter++) {
        if ((counter->bit & events & cpu->loaded) == 0)
            continue;
        cpu->loaded &= ~counter->bit;
        if (counter->pmu)
            counter->pmu->stop(cpu, counter);
    }
}

/* All of the group, or none of it. */
static bool load(struct bp_cpu *cpu, struct bp_counter *leader)
{
    for (struct bp_counter *counter = leader; leader->group & ~cpu->loaded; counter++) {
        if (!(counter->bit & leader->group))
            continue;
        if (counter->pmu && counter->pmu->start(cpu, counter) != BP_OK) {
            unload(cpu, leader, leader->group);
            return false;
        }
        cpu->loaded |= counter->bit;
    }
    return true;
}

void bp_schedule(struct bp_cpu *cpu)
{
    unload(cpu, cpu->counters, cpu->loaded);
    cpu->planned = cpu->wanted;
    for (bp_event_set waiting = cpu->wanted; waiting;) {
        struct bp_counter *leader = cpu->counters[bp_next_bit(waiting, cpu->first_turn)].leader;

        load(cpu, leader);
        waiting &= ~leader->group;
    }
}

bool bp_group_fits(struct bp_cpu *cpu, struct bp_counter *leader)
{
    bp_account(cpu);
    unload(cpu, cpu->counters, cpu->loaded);

    const bool fits = load(cpu, leader);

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

    bp_count_software(cpu, 1U << event, &frame, NULL);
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
