/* Puts the plugin's account of the end, and COMMAND's status, into words. */
#include "host/outside/verdict.h"

#include <inttypes.h>

#include "host/base/error.h"

enum {
    MAKE_FAILED = 2 /* whatever the status of the recipe was */
};

#define MAKE_HIDES_STATUS                                                                         \
    "make gives 2 for any status of QEMU but 0, a panic's too (start QEMU without make, or give " \
    "--until or --until-output)"

static int missed(const struct guest *guest, enum outside_action action)
{
    return triggers_missed(&guest->plan, &guest->words, guest->ending.reached, action);
}

static int reached(const struct guest *guest, enum outside_action action)
{
    return triggers_reached(&guest->plan, guest->ending.reached, action);
}

bool verdict_is_proven(const struct guest *guest)
{
    if (guest->stage != GUEST_ENDED)
        return false;
    if (reached(guest, OUTSIDE_UNTIL) >= 0)
        return true;
    return missed(guest, OUTSIDE_UNTIL) < 0 && reached(guest, OUTSIDE_INSIDE) >= 0 &&
           guest->ending.unreturned == 0;
}

static bool complain_of_halt(const struct guest *guest, GError **error)
{
    const int end = missed(guest, OUTSIDE_UNTIL);
    g_autofree char *advice =
        end < 0 ? g_strdup("if that is its end, give --until or --duration")
                : g_strdup_printf("%s '%s' was not reached", guest->words.of[end].option,
                                  guest->words.of[end].word);

    return lose_target(error, "the guest hangs: it halted at %#" PRIx64 " with interrupts off (%s)",
                       guest->ending.pc, advice);
}

/* A kernel that has nothing more to do halts just as one that has panicked does. */
static bool judge_end(const struct guest *guest, GError **error)
{
    const uint64_t pc = guest->ending.pc;

    switch (guest->ending.cause) {
    case OUTSIDE_END_FAILED:
        return lose_target(error, "the guest printed '%s' (--fail-output)",
                           guest->words.of[MAX(reached(guest, OUTSIDE_FAIL), 0)].word);
    case OUTSIDE_END_TRIPLE_FAULT:
        return lose_target(error,
                           "the guest had a triple fault, after the instruction at %#" PRIx64, pc);
    case OUTSIDE_END_REBOOT:
        return lose_target(error, "the guest rebooted (give QEMU -no-reboot if that is its end)");
    case OUTSIDE_END_HALTED:
        return verdict_is_proven(guest) || complain_of_halt(guest, error);
    default:
        return true;
    }
}

static bool complain_of(const struct guest *guest, int index, GError **error)
{
    const struct trigger_word *word = &guest->words.of[index];

    if (guest->plan.triggers[index].image == OUTSIDE_NO_IMAGE)
        return lose_target(
            error,
            "%s '%s': the guest never printed that on a serial or debug port, nor on a text screen",
            word->option, word->word);
    if (!matcher_has_seen(guest->matcher, guest->plan.triggers[index].image))
        return refuse(error, "%s %s never ran, and nor did any of its image", word->option,
                      word->word);
    return refuse(error, "%s %s never ran (if its callers have it inlined, mark it noinline)",
                  word->option, word->word);
}

/* Unless its status is one of success, a guest that leaves early may well have panicked. */
static bool complain_of_end(const struct guest *guest, int index, GError **error)
{
    const struct outside_options *options = &guest->options->outside;
    const uint32_t image = guest->plan.triggers[index].image;

    if (!options->vm || image == OUTSIDE_NO_IMAGE || !matcher_has_seen(guest->matcher, image) ||
        is_success_status(options->success_statuses, guest->ending.status))
        return complain_of(guest, index, error);
    return lose_target(
        error, "--until %s never ran: the guest ended QEMU first, with status %u (see its console)",
        guest->words.of[index].word, guest->ending.status);
}

bool verdict_judge(const struct guest *guest, bool interrupted, GError **error)
{
    const enum outside_end cause = guest->ending.cause;
    const bool cut_short =
        interrupted || cause == OUTSIDE_END_WISHED || cause == OUTSIDE_END_DURATION;

    if (guest->stage != GUEST_ENDED)
        return interrupted || lose_target(error, "QEMU was killed, or crashed");
    if (cause != OUTSIDE_END_HALTED && !judge_end(guest, error))
        return false;
    if (missed(guest, OUTSIDE_FROM) >= 0)
        return complain_of(guest, missed(guest, OUTSIDE_FROM), error);
    if (missed(guest, OUTSIDE_INSIDE) >= 0)
        return complain_of(guest, missed(guest, OUTSIDE_INSIDE), error);
    if (!judge_end(guest, error))
        return false;
    return cut_short || reached(guest, OUTSIDE_UNTIL) >= 0 || missed(guest, OUTSIDE_UNTIL) < 0 ||
           complain_of_end(guest, missed(guest, OUTSIDE_UNTIL), error);
}

void verdict_remark(const struct guest *guest)
{
    const int idle = guest->stage == GUEST_ENDED ? missed(guest, OUTSIDE_IDLE) : -1;

    matcher_warn(guest->matcher);
    if (idle >= 0)
        warning("--idle %s never ran", guest->words.of[idle].word);
    if (guest->ending.folded)
        note("there were too many call paths, so some recursion is shown with fewer levels; the "
             "counts are whole");
    if (!guest->plan.has_images && !guest->options->counting)
        note(
            "QEMU was given no ELF file, so nothing has a name, and firmware is measured too (give "
            "the kernel with --image, here or to report)");
}

bool verdict_judge_status(const struct measure_options *options, const char *name, int status,
                          GError **error)
{
    const struct outside_options *outside = &options->outside;
    const GArray *statuses = outside->success_statuses;
    g_autofree char *program = g_path_get_basename(name);
    const bool hidden = status == MAKE_FAILED && g_str_equal(program, "make");

    if (!is_success_status(statuses, status))
        return lose_target(error, "%s ended with status %d, and not with --success-status %u%s",
                           name, status, g_array_index(statuses, uint32_t, 0),
                           hidden ? ": " MAKE_HIDES_STATUS : "");
    if (hidden && !outside->until && !outside->until_output && !options->repeated)
        warning("--success-status proves nothing here: " MAKE_HIDES_STATUS);
    return true;
}
