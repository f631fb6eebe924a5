/* The course of a measurement: when it begins, pauses, reports and ends. */
#include "host/vpmu/outside/observed.h"

constexpr uint64_t MILLISECOND = 1'000'000;
constexpr uint64_t NEVER = UINT64_MAX;
/* The host's wishes are seen, and a byte is typed, so often. */
constexpr uint64_t LOOK_INTERVAL = 5 * MILLISECOND;
/* Firmware and a boot menu may take this long before an image must have run. */
constexpr uint64_t BOOT_PATIENCE = 60000 * MILLISECOND;

enum {
    FIRMWARE_REBOOTS = 2,
    /*
     * Exact counts are written as they grow, so that a QEMU that is killed does not take them all
     * along. The wait, in ticks, is by their number: a file grows no faster than sampling makes it.
     */
    CENSUS_WAIT = 100000000,
    CENSUS_WAIT_FOR_EACH = 250000,
    LOOKS_AT_A_DEAD_MACHINE = 40, /* an NMI might still wake it */
};

static struct observed *past_cpus(const struct observer *observer)
{
    return observer->cpus + observer->plan->target.cpus;
}

static void tell(struct observer *observer, enum outside_question question)
{
    struct outside_request request = {question, .ending = observer->ending};

    observer->port->ask(&request, nullptr, 0);
}

static void write_counts(struct observer *observer, enum bp_counts_kind kind, uint64_t serial)
{
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++) {
        meters_count_halt(cpu);
        meters_write_counts(cpu, kind, serial);
    }
}

void observer_set_state(struct observer *observer, enum observer_phase phase, bool paused)
{
    const bool runs = phase == OBSERVER_PROVISIONAL || phase == OBSERVER_MEASURING;

    observer_now(observer);
    observer->phase = phase;
    observer->paused = paused;
    if (runs && !paused && observer->start_time == NEVER) {
        observer->start_time = observer->now;
        observer->census_due = observer->now + CENSUS_WAIT * observer->tick;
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
        return nullptr;

    struct observer *observer = g_new(struct observer, 1);

    *observer = (struct observer){
        .plan = plan,
        .port = setup->port,
        .caps = setup->caps,
        .control = setup->area,
        .trails = setup->kept ? code_trails_new(setup->kept) : nullptr,
        .parking = parking_new(),
        .tick = setup->tick,
        .console.plan = plan,
        .cpus = g_new0(struct observed, plan->target.cpus),
    };
    observer->pages =
        code_pages_new(setup->models[0]->machine->guest, setup->port->ask, observer->trails);
    observer->spaces = guest_spaces_new(observer->pages, plan->exact);
    observer->running = observer->cpus;
    read_plan(observer, plan);
    for (uint32_t i = 0; i < plan->target.cpus; i++)
        observed_init(&observer->cpus[i], observer, setup->models[i], i);
    observer->census = plan->exact ? new_census(observer) : nullptr;
    open_buffers(observer);
    tell(observer, OUTSIDE_READY);
    observer_set_state(observer, first_phases[plan->start], plan->settings.flags & BP_PAUSED);
    return observer;
}

void observer_free(struct observer *observer)
{
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++) {
        cpu->model->listener = nullptr;
        tracker_destroy(&cpu->tracker);
    }
    g_clear_pointer(&observer->census, census_free);
    parking_free(observer->parking);
    guest_spaces_free(observer->spaces);
    code_pages_free(observer->pages);
    g_clear_pointer(&observer->trails, code_trails_free);
    g_free(observer->cpus);
    g_free(observer);
}

/* Counts are of no one CPU or moment, so they all go into the first buffer. */
static void write_census(struct observer *observer)
{
    struct sample_writer writer;
    const uint64_t places =
        census_empty(observer->census, observed_writer(observer->cpus, &writer, observer->now),
                     observer->plan->settings.flags & BP_CHAINS);

    observer->census_due =
        observer->now + MAX(CENSUS_WAIT, places * CENSUS_WAIT_FOR_EACH) * observer->tick;
    observer->ending.folded = census_has_folded(observer->census);
}

void observer_end(struct observer *observer, enum outside_end cause)
{
    const bool runs_on =
        observer->plan->runs_on && (cause == OUTSIDE_END_DURATION || cause == OUTSIDE_END_UNTIL);

    if (observer->phase == OBSERVER_ENDED)
        return;
    observer_set_state(observer, OBSERVER_ENDED, observer->paused);
    if (observer->census)
        write_census(observer);
    write_counts(observer, BP_COUNTS_FINAL, 0);
    BP_PUBLISH(observer->control->state.phase, BP_PHASE_FINISHED);
    observer->ending.cause = cause;
    observer->ending.line_open = !runs_on && observer->console.line_open;
    observer->ending.pc = observer->running->last.pc;
    tell(observer, OUTSIDE_END);
    if (cause != OUTSIDE_END_EXIT && !runs_on)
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
    /* The firmware's and the loader's frames are no callers of the image. */
    for (struct observed *cpu = observer->cpus;
         !observer->image_has_run && cpu < past_cpus(observer); cpu++)
        tracker_leave(&cpu->tracker);
    observer->image_has_run = true;
    if (observer->phase != OBSERVER_PROVISIONAL)
        return;
    observer_set_state(observer, OBSERVER_WAITING, observer->paused);
    if (observer->census)
        census_empty(observer->census, nullptr, false);
    guest_spaces_unsay(observer->spaces);
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++)
        meters_reset(cpu);
    open_buffers(observer);
    tell(observer, OUTSIDE_BEGUN);
    observer_set_state(observer, OBSERVER_MEASURING, observer->paused);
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
        observer_set_state(observer, observer->phase, mailbox->message[0] == OUTSIDE_WISH_PAUSE);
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

/* Every CPU has halted with interrupts off, and neither a duration nor a person will end that. */
static bool seems_dead(const struct observer *observer)
{
    const struct outside_plan *plan = observer->plan;

    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++) {
        if (!cpu->halted || !cpu->deaf)
            return false;
    }
    return !plan->attended && !(plan->settings.duration && observer->phase == OBSERVER_MEASURING);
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
    if (observer->start_time == NEVER)
        return;
    if (observer->census &&
        (observer->now >= observer->census_due || census_is_full(observer->census)))
        write_census(observer);
    else if (observer->now - observer->flushed_at < settings->flush)
        return;
    observer->flushed_at = observer->now;
    write_counts(observer, BP_COUNTS_PROGRESS, 0);
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++)
        bp_buffer_flush(&cpu->buffer, observer->now);
}

static void keep_up(struct observer *observer)
{
    if (observer->now >= end_time(observer)) {
        observer_end(observer, OUTSIDE_END_DURATION);
        return;
    }
    for (struct observed *cpu = observer->cpus; cpu < past_cpus(observer); cpu++)
        meters_count_halt(cpu);
    type_input(observer);
    report(observer);
}

uint64_t observer_look(struct observer *observer, uint64_t time)
{
    const bool dead = seems_dead(observer);

    /* The wait for an NMI is part of the measurement only if one comes. */
    observer->now = MAX(observer_now(observer), dead ? 0 : time);
    if (observer->drawn)
        observer_pull(observer->running, observer->drawn);
    observer->drawn = 0;
    if (observer->phase != OBSERVER_ENDED)
        serve_mailbox(observer);
    if (dead && ++observer->deaf_looks > LOOKS_AT_A_DEAD_MACHINE)
        observer_end(observer, OUTSIDE_END_HALTED);
    if (!dead && observer->phase != OBSERVER_ENDED)
        keep_up(observer);
    if (observer->phase == OBSERVER_ENDED)
        return 0;
    return dead ? time + LOOK_INTERVAL : observer_next_look(observer);
}

uint64_t observer_next_look(const struct observer *observer)
{
    const uint64_t interval =
        time_after(observer, observer->plan->settings.interval, observer->intervals + 1);

    return MIN(observer->now + LOOK_INTERVAL, MIN(interval, end_time(observer)));
}
