/* The functions and texts that begin, bound and end a measurement. */
#include "host/vpmu/outside/observed.h"

uint64_t observer_triggers_at(const struct observer *observer, const struct outside_origin *origin,
                              unsigned offset)
{
    uint64_t triggers = 0;

    if (!origin || offset < origin->start || offset >= origin->end)
        return 0;
    for (uint32_t i = 0; i < observer->plan->trigger_count; i++) {
        const struct outside_trigger *trigger = &observer->plan->triggers[i];

        if (trigger->own == origin->own + offset && outside_origin_is(origin, trigger->image))
            triggers |= UINT64_C(1) << i;
    }
    return triggers;
}

uint64_t observed_triggers_at(const struct observed *cpu, const struct vpmu_block *block,
                              uint64_t address)
{
    const struct observer *observer = cpu->observer;
    uint64_t triggers = observer_triggers_at(observer, block->note, address % VPMU_PAGE_SIZE);

    if (!triggers || block->mode != VPMU_USER)
        return triggers;

    struct guest_program program = guest_program_at(observer->pages, address, block->note);

    if (program.image == OUTSIDE_NO_IMAGE)
        return triggers;
    if (cpu->space)
        guest_program_narrow(&program, &cpu->space->program);
    for (uint64_t rest = triggers; rest; rest &= rest - 1) {
        const unsigned index = __builtin_ctzll(rest);

        if (!guest_program_may_be(&program, observer->plan->triggers[index].image))
            triggers &= ~(UINT64_C(1) << index);
    }
    return triggers;
}

/* Returns whether the trigger counts as reached. */
static bool act(struct observed *cpu, enum outside_action action)
{
    struct observer *observer = cpu->observer;
    const bool begun = observer->phase == OBSERVER_MEASURING;

    switch (action) {
    case OUTSIDE_FROM:
        if (observer->phase == OBSERVER_WAITING)
            observer_set_state(observer, OBSERVER_MEASURING, observer->paused);
        return true;
    case OUTSIDE_INSIDE:
        if (!(cpu->tracker.marks & MARK_INSIDE)) {
            observer->ending.calls++;
            observer->ending.unreturned++;
        }
        cpu->tracker.marks |= MARK_INSIDE;
        return begun;
    case OUTSIDE_IDLE:
        cpu->tracker.marks |= MARK_IDLE;
        return true;
    case OUTSIDE_UNTIL:
        return observer->phase != OBSERVER_WAITING;
    default:
        return true;
    }
}

void observer_pull(struct observed *cpu, uint64_t triggers)
{
    struct observer *observer = cpu->observer;

    for (; triggers && observer->phase != OBSERVER_ENDED; triggers &= triggers - 1) {
        const unsigned index = __builtin_ctzll(triggers);
        const enum outside_action action = observer->plan->triggers[index].action;

        if (!act(cpu, action))
            continue;
        observer->ending.reached |= UINT64_C(1) << index;
        if (action <= OUTSIDE_UNTIL)
            observer_end(observer, action == OUTSIDE_FAIL ? OUTSIDE_END_FAILED : OUTSIDE_END_UNTIL);
    }
    observed_refresh(cpu);
}

void observer_see_output(struct observed *cpu, uint16_t port, uint8_t byte)
{
    cpu->printed |= guest_console_write(&cpu->observer->console, port, byte);
}

bool observer_see_screen(struct observer *observer, uint64_t physical, uint8_t byte)
{
    observer->drawn |= guest_console_draw(&observer->console, physical, byte);
    return observer->drawn != 0;
}
