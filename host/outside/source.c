/* The loop that serves the machines until their COMMAND has ended. */
#include "host/outside/source.h"

#include "host/base/error.h"
#include "host/base/timeout.h"
#include "host/machine/interrupt.h"
#include "host/outside/planning.h"
#include "host/outside/remote.h"
#include "host/outside/runner.h"
#include "host/outside/verdict.h"

enum {
    WAIT_MS = 5,
    /* For a plugin to hear that the end is wished. One in a stopped machine never does. */
    STOP_PATIENCE = 3 * G_USEC_PER_SEC,
};

struct watch {
    const struct measure_options *options;
    const struct run_sink *sink;
    struct runner runner;
    struct remote remote;
    struct timeout timeout;
    int64_t stopping_since; /* 0 until then */
    int64_t served_at;
    bool timed_out;
    bool proven;
    bool folded;
    unsigned runs;
    uint64_t calls;
    uint8_t qemu_status;
    GError *verdict; /* the first that was bad */
};

static bool judge(struct watch *watch, struct guest *guest, GError **error)
{
    if (watch->timed_out &&
        (guest->stage != GUEST_ENDED || guest->ending.cause == OUTSIDE_END_WISHED))
        return timeout_report_hang(&watch->timeout, error);
    /* A PROGRAM's own failure has been reported already. */
    if (!watch->options->outside.vm && watch->runner.status != STATUS_OK &&
        guest->stage != GUEST_ENDED)
        return true;
    return verdict_judge(guest, watch->stopping_since != 0, error);
}

static bool finish_guest(struct watch *watch, struct guest *guest, GError **error)
{
    g_autoptr(GError) verdict = nullptr;

    if (guest->stage < GUEST_RUNNING)
        return true;
    if (!guest_begin(guest, watch->sink, error))
        return false;
    if (!judge(watch, guest, &verdict) && verdict->code == STATUS_TARGET_LOST)
        guest->run->outcome = g_strdup(verdict->message);
    if (!watch->options->repeated)
        verdict_remark(guest);
    watch->proven &= verdict_is_proven(guest);
    watch->folded |= guest->ending.folded;
    watch->runs++;
    watch->calls += guest->ending.calls;
    watch->qemu_status = guest->ending.status;
    if (!watch->verdict)
        watch->verdict = g_steal_pointer(&verdict);
    return guest_finish(guest, error);
}

/* The sink has one run at a time, in the order in which the machines were started. */
static bool advance(struct watch *watch, bool last, GError **error)
{
    GQueue *guests = &watch->runner.guests;

    for (struct guest *guest; (guest = g_queue_peek_head(guests));) {
        const bool over = last || (guest->socket < 0 && watch->options->outside.vm);

        if (!over)
            return guest->stage < GUEST_RUNNING || guest_begin(guest, watch->sink, error);

        const bool finished = finish_guest(watch, guest, error);

        guest_free(g_queue_pop_head(guests));
        if (!finished)
            return false;
    }
    return true;
}

static bool serve_guests(struct watch *watch, GError **error)
{
    GQueue *guests = &watch->runner.guests;
    g_autoptr(GArray) list = g_array_new(false, true, sizeof(GPollFD));

    for (GList *item = guests->head; item; item = item->next) {
        const GPollFD wait = {((struct guest *)item->data)->socket, G_IO_IN};

        g_array_append_val(list, wait);
    }
    if (watch->runner.wrap)
        wrap_add_waits(watch->runner.wrap, list);

    GPollFD *waits = (GPollFD *)list->data;

    g_poll(waits, list->len, WAIT_MS);
    for (guint i = 0; i < guests->length; i++) {
        if (waits[i].revents && !guest_serve(g_queue_peek_nth(guests, i), error))
            return false;
        if (waits[i].revents)
            watch->served_at = g_get_monotonic_time();
    }
    return true;
}

/* Returns whether any machine is still being measured. */
static bool pass_wishes(struct watch *watch)
{
    const struct guest *first = g_queue_peek_head(&watch->runner.guests);
    const struct run_sink *sink = watch->sink;
    const enum outside_wish wish = remote_wish(&watch->remote);
    const bool quit = first && first->sink && sink->pulse && !sink->pulse(sink->context);
    bool measuring = false;

    if (!watch->stopping_since) {
        watch->timed_out = timeout_has_passed(&watch->timeout);
        if (quit || interrupt_signal() || watch->timed_out || wish == OUTSIDE_WISH_END)
            watch->stopping_since = g_get_monotonic_time();
    }
    for (GList *item = watch->runner.guests.head; item; item = item->next) {
        struct guest *guest = item->data;

        guest_wish(guest, watch->stopping_since ? OUTSIDE_WISH_END : wish);
        measuring |= guest->stage == GUEST_RUNNING && guest->socket >= 0;
    }
    return measuring;
}

/* A PROGRAM is not left running once its measurement has been cut short. */
static bool program_is_done_with(const struct watch *watch)
{
    const struct guest *guest = g_queue_peek_head((GQueue *)&watch->runner.guests);

    return !watch->options->outside.vm && guest->stage == GUEST_ENDED &&
           triggers_reached(&guest->plan, guest->ending.reached, OUTSIDE_FINISH) < 0 &&
           guest->ending.cause <= OUTSIDE_END_WISHED;
}

static bool serve(struct watch *watch, GError **error)
{
    while (!watch->runner.ended && !program_is_done_with(watch)) {
        const bool measuring = pass_wishes(watch);
        const int64_t silent_since = MAX(watch->stopping_since, watch->served_at);

        if (watch->stopping_since &&
            (!measuring || g_get_monotonic_time() - silent_since > STOP_PATIENCE))
            break;
        if (!serve_guests(watch, error) || !runner_poll(&watch->runner, error) ||
            !advance(watch, false, error))
            return false;
    }
    return true;
}

/* A run that was stopped before it began has no result. */
static bool judge_stop(const struct watch *watch, GError **error)
{
    return watch->runs > 0 || fail_with(error, STATUS_SIGNAL + interrupt_signal(),
                                        "interrupted before measuring began");
}

static bool judge_program(const struct watch *watch, GError **error)
{
    if (watch->timed_out)
        return timeout_report_hang(&watch->timeout, error);
    return !watch->stopping_since || judge_stop(watch, error);
}

static bool judge_command(struct watch *watch, const char *name, GError **error)
{
    const GArray *statuses = watch->options->outside.success_statuses;

    if (watch->timed_out)
        return timeout_report_end(&watch->timeout, name, error);
    if (watch->stopping_since)
        return judge_stop(watch, error);
    if (watch->runs == 0)
        return refuse(error,
                      "QEMU ended before its machine had started (its own message says why)");
    if (statuses && !verdict_judge_status(watch->options, name, watch->runner.status, error))
        return false;
    watch->proven |= statuses != nullptr;
    if (!statuses && !watch->options->repeated)
        note("%s ended with status %d", name, watch->runner.status);
    return true;
}

static int conclude(struct watch *watch, const char *name, GError **error)
{
    if (watch->verdict) {
        g_propagate_error(error, g_steal_pointer(&watch->verdict));
        return STATUS_TARGET_LOST;
    }
    if (watch->options->outside.vm)
        return judge_command(watch, name, error) ? STATUS_OK : STATUS_TARGET_LOST;
    if (!judge_program(watch, error))
        return STATUS_TARGET_LOST;
    watch->proven = watch->runner.ended && !watch->stopping_since && watch->runner.status == 0;
    return interrupt_signal() ? STATUS_SIGNAL + interrupt_signal() : watch->runner.status;
}

/* So that a mistyped event does not wait for a build. */
static bool check_events(const struct measure_options *options, GError **error)
{
    g_autofree struct outside_plan *plan = g_new0(struct outside_plan, 1);
    struct run *run = planning_choose(plan, options, BP_MAX_CPUS, error);

    if (run)
        run_free(run);
    return run != nullptr;
}

int outside_run(const struct measure_options *options, char **command, const struct run_sink *sink,
                struct outside_account *account, GError **error)
{
    struct watch watch = {options, sink, .timeout = timeout_start(options->target.timeout),
                          .proven = true};
    int status = STATUS_BAD_INPUT;

    if (!outside_options_check(options, command, error) || !check_events(options, error))
        return status;
    interrupt_catch();

    const bool served = remote_open(&watch.remote, &options->outside, error) &&
                        runner_start(&watch.runner, options, command, error) &&
                        serve(&watch, error);

    runner_stop(&watch.runner);
    if (advance(&watch, true, served ? error : nullptr) && served)
        status = conclude(&watch, command[0], error);
    if (account)
        *account = (struct outside_account){watch.runs,
                                            watch.proven && status == STATUS_OK,
                                            watch.calls,
                                            g_steal_pointer(&watch.runner.arguments),
                                            g_steal_pointer(&watch.runner.qemu),
                                            watch.qemu_status,
                                            watch.runner.news ? *watch.runner.news
                                                              : (struct program_news){},
                                            watch.folded};
    g_clear_error(&watch.verdict);
    runner_clear(&watch.runner);
    remote_close(&watch.remote);
    return status;
}
