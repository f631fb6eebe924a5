/* The course of a measurement: when it begins, pauses, reports and ends. */
#include "host/vpmu/outside/observed.h"

#define MILLISECOND UINT64_C(1000000)
#define NEVER UINT64_MAX
/* The host's wishes are seen, and a byte is typed, so often. */
#define LOOK_INTERVAL (5 * MILLISECOND)
/* Firmware and a boot menu may take this long before an image must have run. */
#define BOOT_PATIENCE (60000 * MILLISECOND)

enum {
    FIRMWARE_REBOOTS = 2,
    LOOKS_AT_A_DEAD_MACHINE = 40, /* an NMI might still wake it */
};

static struct observed *past_cpus(const struct observer *observer)
{
    return observer->cpus + observer->plan->target.cpus;
}

static void tell(struct observer *observer, enum outside_question question)
{
    struct outside_request request = {question, .ending = observer->ending};

    observer->port->ask(&request, NULL, 0);
}

static void write_counts(struct observer *observer, enum bp_counts_kind kind, uint64_t serial)
{
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++) {
        meters_count_halt(cpu);
        meters_write_counts(cpu, kind, serial);
    }
}

static void set_state(struct observer *observer, enum observer_phase phase, bool paused)
{
    const bool runs = phase == OBSERVER_PROVISIONAL || phase == OBSERVER_MEASURING;

    observer_now(observer);
    observer->phase = phase;
    observer->paused = paused;
    if (runs && !paused && observer->start_time == NEVER) {
        observer->start_time = observer->now;
        write_counts(observer, BP_COUNTS_START, 0);
    }
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++)
        observed_refresh(cpu);
}

static void open_buffers(struct observer *observer)
{
    bp_control_assign(observer->control, &observer->plan->settings, observer->plan->events);
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++)
        bp_buffer_reset(&cpu->buffer, observer->control, cpu - observer->cpus, observer->now,
                        observer->port->hold);
    BP_PUBLISH(observer->control->state.phase, BP_PHASE_OPEN);
    observer->start_time = NEVER;
    observer->intervals = 0;
}

static bool has_action(const struct outside_plan *plan, enum outside_action action)
{
    for (uint32_t i = 0; i < plan->trigger_count; i++) {
        if (plan->triggers[i].action == action)
            return true;
    }
    return false;
}

static void read_plan(struct observer *observer, const struct outside_plan *plan)
{
    observer->needs_inside = has_action(plan, OUTSIDE_INSIDE);
    observer->tracks_calls = (plan->settings.flags & BP_CHAINS) || observer->needs_inside ||
                             has_action(plan, OUTSIDE_IDLE);
    observer->reads_console = plan->input_size != 0;
    for (uint32_t i = 0; i < plan->trigger_count; i++)
        observer->reads_console |= plan->triggers[i].image == OUTSIDE_NO_IMAGE;
}

static struct census *new_census(const struct observer *observer)
{
    struct census_event events[BP_EVENT_CODES];

    for (uint32_t i = 0; i < observer->plan->settings.event_count; i++) {
        const struct meter *meter = &observer->cpus->meters[i];

        events[i] = (struct census_event){meter->watch.event, meter->watch.modes, meter->scale};
    }
    return census_new(events, observer->plan->settings.event_count);
}

struct observer *observer_new(const struct observer_setup *setup)
{
    static const enum observer_phase first_phases[] = {
        [OUTSIDE_AT_RESET] = OBSERVER_MEASURING,
        [OUTSIDE_AT_IMAGE] = OBSERVER_PROVISIONAL,
        [OUTSIDE_AT_TRIGGER] = OBSERVER_WAITING,
    };
    const struct outside_plan *plan = setup->plan;

    if (!bp_control_init(setup->area, setup->area_size, &plan->target, 1))
        return NULL;

    struct observer *observer = g_new(struct observer, 1);

    *observer = (struct observer){
        .plan = plan,
        .port = setup->port,
        .caps = setup->caps,
        .control = setup->area,
        .pages = code_pages_new(setup->models[0]->machine->guest, setup->port->ask),
        .parking = parking_new(),
        .tick = setup->tick,
        .cpus = g_new0(struct observed, plan->target.cpus),
    };
    observer->spaces = guest_spaces_new(observer->pages, plan->exact);
    observer->running = observer->cpus;
    read_plan(observer, plan);
    for (uint32_t i = 0; i < plan->target.cpus; i++)
        observed_init(&observer->cpus[i], observer, setup->models[i], i);
    observer->census = plan->exact ? new_census(observer) : NULL;
    open_buffers(observer);
    tell(observer, OUTSIDE_READY);
    set_state(observer, first_phases[plan->start], plan->settings.flags & BP_PAUSED);
    return observer;
}

void observer_free(struct observer *observer)
{
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++) {
        cpu->model->listener = NULL;
        tracker_destroy(&cpu->tracker);
    }
    g_clear_pointer(&observer->census, census_free);
    parking_free(observer->parking);
    guest_spaces_free(observer->spaces);
    code_pages_free(observer->pages);
    g_free(observer->cpus);
    g_free(observer);
}

/* Counts are of no one CPU or moment, so they all go into the first buffer. */
static void write_census(struct observer *observer)
{
    struct sample_writer writer;

    census_empty(observer->census, observed_writer(observer->cpus, &writer, observer->now),
                 observer->plan->settings.flags & BP_CHAINS);
    observer->ending.folded = census_has_folded(observer->census);
}

void observer_end(struct observer *observer, enum outside_end cause)
{
    if (observer->phase == OBSERVER_ENDED)
        return;
    set_state(observer, OBSERVER_ENDED, observer->paused);
    if (observer->census)
        write_census(observer);
    write_counts(observer, BP_COUNTS_FINAL, 0);
    BP_PUBLISH(observer->control->state.phase, BP_PHASE_FINISHED);
    observer->ending.cause = cause;
    observer->ending.pc = observer->running->last.pc;
    tell(observer, OUTSIDE_END);

    const bool ordinary = cause == OUTSIDE_END_DURATION || cause == OUTSIDE_END_UNTIL;

    if (cause != OUTSIDE_END_EXIT && !(ordinary && observer->plan->runs_on))
        observer->port->stop();
}

/* Some firmware resets the machine as it sets it up. */
void observer_reset(struct observer *observer, bool triple_fault)
{
    const bool firmware = observer->plan->has_images && !observer->image_has_run;

    if (triple_fault || !firmware || ++observer->reboots > FIRMWARE_REBOOTS)
        observer_end(observer, triple_fault ? OUTSIDE_END_TRIPLE_FAULT : OUTSIDE_END_REBOOT);
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++)
        tracker_leave(&cpu->tracker);
}

void observer_see_image(struct observer *observer)
{
    observer->image_has_run = true;
    if (observer->phase != OBSERVER_PROVISIONAL)
        return;
    set_state(observer, OBSERVER_WAITING, observer->paused);
    if (observer->census)
        census_empty(observer->census, NULL, false);
    guest_spaces_unsay(observer->spaces);
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++) {
        meters_reset(cpu);
        tracker_leave(&cpu->tracker);
    }
    open_buffers(observer);
    tell(observer, OUTSIDE_BEGUN);
    set_state(observer, OBSERVER_MEASURING, observer->paused);
}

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

/* Returns whether the trigger counts as reached. */
static bool act(struct observed *cpu, enum outside_action action)
{
    struct observer *observer = cpu->observer;
    const bool begun = observer->phase == OBSERVER_MEASURING;

    switch (action) {
    case OUTSIDE_FROM:
        if (observer->phase == OBSERVER_WAITING)
            set_state(observer, OBSERVER_MEASURING, observer->paused);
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
    const struct outside_plan *plan = cpu->observer->plan;
    const struct console_port *text = guest_console_write(&cpu->observer->console, port, byte);

    for (uint32_t i = 0; text && i < plan->trigger_count; i++) {
        const struct outside_trigger *trigger = &plan->triggers[i];

        if (trigger->image == OUTSIDE_NO_IMAGE && console_port_ends_with(text, trigger->text))
            cpu->printed |= UINT64_C(1) << i;
    }
}

static void serve_mailbox(struct observer *observer)
{
    struct bp_control *control = observer->control;
    struct bp_mailbox *mailbox = (void *)((uint8_t *)control + control->mailbox_offset);
    const uint32_t asked = BP_OBSERVE(mailbox->asked);

    if (asked == mailbox->answered)
        return;
    BP_PUBLISH(mailbox->answered, asked);
    if (mailbox->message[0] == OUTSIDE_WISH_END)
        observer_end(observer, OUTSIDE_END_WISHED);
    else
        set_state(observer, observer->phase, mailbox->message[0] == OUTSIDE_WISH_PAUSE);
}

static void type_input(struct observer *observer)
{
    const struct outside_plan *plan = observer->plan;
    const bool awaits_prompt = observer->phase == OBSERVER_WAITING && plan->awaits_prompt;

    if (observer->typed < plan->input_size && !awaits_prompt &&
        (observer->image_has_run || !plan->has_images) &&
        guest_console_awaits_input(&observer->console))
        observer->typed += observer->port->type(plan->input[observer->typed]);
}

static bool is_dead(struct observer *observer)
{
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++) {
        if (!cpu->halted || !cpu->deaf)
            return false;
    }
    return ++observer->deaf_looks > LOOKS_AT_A_DEAD_MACHINE;
}

/* NEVER if the measurement has no such period. */
static uint64_t time_after(const struct observer *observer, uint64_t period, uint64_t times)
{
    return period && observer->start_time != NEVER ? observer->start_time + times * period : NEVER;
}

/* A provisional measurement is all that there will be if some other code has the image's place. */
static uint64_t end_time(const struct observer *observer)
{
    const uint64_t end = time_after(observer, observer->plan->settings.duration, 1);

    if (observer->phase != OBSERVER_PROVISIONAL ||
        code_pages_is_usurped(observer->pages, observer->running->last.pc))
        return end;
    return MAX(end, BOOT_PATIENCE);
}

static void report(struct observer *observer)
{
    const struct bp_settings *settings = &observer->plan->settings;

    if (observer->now >= time_after(observer, settings->interval, observer->intervals + 1))
        write_counts(observer, BP_COUNTS_INTERVAL, ++observer->intervals);
    if (observer->census && census_is_full(observer->census))
        write_census(observer);
    if (observer->start_time == NEVER || observer->now - observer->flushed_at < settings->flush)
        return;
    observer->flushed_at = observer->now;
    write_counts(observer, BP_COUNTS_PROGRESS, 0);
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++)
        bp_buffer_flush(&cpu->buffer, observer->now);
}

uint64_t observer_look(struct observer *observer, uint64_t time)
{
    const struct outside_plan *plan = observer->plan;
    const bool ends_in_time = plan->settings.duration && observer->phase == OBSERVER_MEASURING;

    observer->now = MAX(observer_now(observer), time);
    if (observer->phase != OBSERVER_ENDED)
        serve_mailbox(observer);
    if (observer->now >= end_time(observer))
        observer_end(observer, OUTSIDE_END_DURATION);
    if (is_dead(observer) && !ends_in_time && !plan->attended)
        observer_end(observer, OUTSIDE_END_HALTED);
    if (observer->phase == OBSERVER_ENDED)
        return 0;
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++)
        meters_count_halt(cpu);
    type_input(observer);
    report(observer);
    return observer_next_look(observer);
}

uint64_t observer_next_look(const struct observer *observer)
{
    const uint64_t interval =
        time_after(observer, observer->plan->settings.interval, observer->intervals + 1);

    return MIN(observer->now + LOOK_INTERVAL, MIN(interval, end_time(observer)));
}
