/* Opens a live target, keeps it under watch, and carries requests to its agent. */
#include "host/session/target.h"

#include <string.h>

#include "host/base/error.h"
#include "host/machine/interrupt.h"

/* Microseconds of waiting. */
enum {
    /* A wait that took longer says that bareperf was stopped or starved, not the target. */
    LONGEST_WAIT = G_USEC_PER_SEC / 5,
    LAST_WORDS = G_USEC_PER_SEC / 5,
    ATTACH_PATIENCE = 2 * G_USEC_PER_SEC,
    HEARTBEAT_PATIENCE = 5 * G_USEC_PER_SEC,
    PATIENCE_PER_CPU = 2 * G_USEC_PER_SEC,
    MOST_PATIENCE = 30 * G_USEC_PER_SEC,
    REPLY_PATIENCE = 30 * G_USEC_PER_SEC,
    BOOT_PATIENCE = 30 * G_USEC_PER_SEC,
};

const struct option_spec target_option_table[] = {
    OPTION("target", 0, OPTION_TEXT, struct target_options, link, "LINK",
           "a running target that has the core: mem:FILE, serial:DEVICE[,BAUD], unix:PATH, "
           "tcp:HOST:PORT or usb[:VID:PID]"),
    OPTION("timeout", 0, OPTION_SECONDS, struct target_options, timeout, "SECONDS",
           "after this much of the host's time, the target counts as hung"),
    {},
};

bool target_is_steady(const struct target *target)
{
    return target->held || !target->machine || !machine_is_in_lockstep(target->machine);
}

bool target_check_timeout(const struct target *target, GError **error)
{
    return !timeout_has_passed(&target->timeout) || timeout_report_hang(&target->timeout, error);
}

static void forgive_silence(struct watchdog *watchdog)
{
    for (uint32_t cpu = 0; cpu < BP_MAX_CPUS; cpu++)
        watchdog->beat_at[cpu] = watchdog->waited;
}

static bool pass_time(struct target *target, GError **error)
{
    const int64_t start = g_get_monotonic_time();
    const enum machine_news news = target->machine ? machine_wait(target->machine) : MACHINE_QUIET;

    if (!target->machine && !target->link->type->wait(target->link, error))
        return false;

    const int64_t elapsed = g_get_monotonic_time() - start;

    target->watchdog.waited += MIN(elapsed, LONGEST_WAIT);
    target->held = news == MACHINE_HELD;
    /* A long write to the console keeps a CPU from its timer. */
    if (news == MACHINE_PRINTED)
        forgive_silence(&target->watchdog);
    if (news != MACHINE_GONE)
        return true;
    return machine_check_exit(target->machine, target->control.version != 0, error) &&
           lose_target(error, "the machine reset or switched off (a triple fault does that)");
}

/* A CPU that has never had a heartbeat belongs to a port with no timer hook. */
static bool check_heartbeats(struct target *target, GError **error)
{
    struct watchdog *watchdog = &target->watchdog;
    const uint32_t cpus = target->control.target.cpus;
    /* The agent visits CPUs one by one, and an emulator runs them so too. */
    const int patience = CLAMP((int)cpus * PATIENCE_PER_CPU, HEARTBEAT_PATIENCE, MOST_PATIENCE);

    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        const uint32_t beats = target->link->type->heartbeat(target->link, cpu);

        if (beats != watchdog->beats[cpu] || beats == 0)
            watchdog->beat_at[cpu] = watchdog->waited;
        watchdog->beats[cpu] = beats;
        if (watchdog->waited - watchdog->beat_at[cpu] > patience)
            return lose_target(error,
                               "the target hangs or has gone: no heartbeat from CPU %u for %d s",
                               cpu, patience / G_USEC_PER_SEC);
    }
    return true;
}

static bool collect_reply(struct target *target, GError **error)
{
    GByteArray *message = g_byte_array_set_size(target->reply_body, 0);

    if (!target->link->type->receive(target->link, message, error))
        return false;
    if (message->len == 0)
        return target->watchdog.waited - target->watchdog.asked_at < REPLY_PATIENCE ||
               lose_target(error, "the target's agent does not answer");
    if (message->len < sizeof target->reply)
        return lose_target(error, "the target's agent gave a reply that is cut short");
    memcpy(&target->reply, message->data, sizeof target->reply);
    g_byte_array_remove_range(message, 0, sizeof target->reply);
    target->asking = false;
    return true;
}

/* The kernel may raise the flag before it says why. */
static bool report_panic(struct target *target, GError **error)
{
    const int64_t end = target->watchdog.waited + LAST_WORDS;

    while (target->machine && target->watchdog.waited < end && pass_time(target, nullptr))
        continue;
    return lose_target(error, "the kernel panicked (its console says why)");
}

bool target_wait(struct target *target, GError **error)
{
    g_autoptr(GError) failure = nullptr;

    /* The reply comes first, so that `control` is never older than it. */
    if (pass_time(target, &failure) && target->asking && target_is_steady(target))
        collect_reply(target, &failure);
    target->link->type->read_control(target->link, &target->control, failure ? nullptr : &failure);
    if (target->control.state.crashed)
        return report_panic(target, error);
    if (!failure)
        return check_heartbeats(target, error) && target_check_timeout(target, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool check_interrupt(GError **error)
{
    return !interrupt_signal() || fail_with(error, STATUS_SIGNAL + interrupt_signal(),
                                            "interrupted before measuring began");
}

static bool await_boot(struct target *target, GError **error)
{
    while (!target->control.state.agent || !target_is_steady(target)) {
        if (!pass_time(target, error) || !target_check_timeout(target, error) ||
            !check_interrupt(error))
            return false;
        if (target_is_steady(target) || target->watchdog.waited > ATTACH_PATIENCE)
            target->link->type->read_control(target->link, &target->control, nullptr);
        if (target->control.state.crashed)
            return report_panic(target, error);
        if (target->watchdog.waited > BOOT_PATIENCE)
            return lose_target(error, "the kernel did not boot (its console may say why)");
    }
    return true;
}

/* A target that is still booting gets a moment. One with no agent must be measuring by itself. */
static bool await_attachment(struct target *target, GError **error)
{
    const struct bp_state *state = &target->control.state;

    for (;;) {
        const bool last = target->watchdog.waited > ATTACH_PATIENCE;
        const bool found = target->link->type->read_control(target->link, &target->control,
                                                            last ? error : nullptr);

        if (found && state->crashed)
            return lose_target(error, "the kernel has panicked (bareperf pull saves its buffers)");
        if (found && (state->agent || state->phase != BP_PHASE_IDLE))
            return true;
        if (last)
            return found && refuse(error, "%s has no agent, and measures nothing by itself",
                                   target->link->name);
        if (!pass_time(target, error) || !check_interrupt(error))
            return false;
    }
}

static bool start_machine(struct target *target, const struct machine_setup *setup, GError **error)
{
    target->machine = machine_start(&target->options->machine, setup, error);
    if (!target->machine)
        return false;

    g_autofree char *address = machine_link(target->machine);

    target->link = link_open(address, LINK_CONTROL, error);
    target->timeout = timeout_start(target->options->timeout);
    return target->link && await_boot(target, error);
}

static bool attach(struct target *target, GError **error)
{
    const char *const conflict = machine_option_given(&target->options->machine);

    if (conflict)
        return refuse(error,
                      "%s is for a machine that bareperf starts, and conflicts with --target",
                      conflict);
    target->link = link_open(target->options->link, LINK_CONTROL, error);
    target->timeout = timeout_start(target->options->timeout);
    return target->link && await_attachment(target, error);
}

struct target *target_open(const struct target_options *options, const struct machine_setup *setup,
                           GError **error)
{
    struct target *target = g_new0(struct target, 1);

    target->options = options;
    target->reply_body = g_byte_array_new();
    interrupt_catch();
    if (!(options->link ? attach(target, error) : start_machine(target, setup, error))) {
        target_close(target);
        return nullptr;
    }
    forgive_silence(&target->watchdog);
    return target;
}

void target_close(struct target *target)
{
    g_clear_pointer(&target->link, link_close);
    g_clear_pointer(&target->machine, machine_free);
    g_byte_array_unref(target->reply_body);
    g_free(target);
}

bool target_send(struct target *target, enum bp_request_type type, struct bp_bytes head,
                 struct bp_bytes tail, GError **error)
{
    const struct bp_request request = {.type = type};
    g_autoptr(GByteArray) message = g_byte_array_new();

    if (!target->control.state.agent)
        return refuse(error, "%s has no agent to take requests", target->link->name);
    g_byte_array_append(message, (const guint8 *)&request, sizeof request);
    g_byte_array_append(message, head.data, head.size);
    g_byte_array_append(message, tail.data, tail.size);
    g_assert(message->len <= BP_MESSAGE_MAX && !target->asking);
    target->asking = target->link->type->send(target->link, message->data, message->len, error);
    target->watchdog.asked_at = target->watchdog.waited;
    return target->asking;
}

bool target_ask(struct target *target, enum bp_request_type type, struct bp_bytes head,
                struct bp_bytes tail, GError **error)
{
    if (!target_send(target, type, head, tail, error))
        return false;

    /* A target that is well gets to answer even after Ctrl-C, so that its state is known. */
    while (target->asking) {
        if (target->watchdog.waited - target->watchdog.asked_at > ATTACH_PATIENCE &&
            !check_interrupt(error))
            return false;
        if (!target_wait(target, error))
            return false;
    }
    return true;
}
