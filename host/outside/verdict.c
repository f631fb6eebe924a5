/* Puts the plugin's account of the end into words. */
#include "host/outside/verdict.h"

#include <inttypes.h>
#include <unistd.h>

#include "host/base/error.h"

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
        return lose_target(error, "%s '%s': the guest never printed that on a serial or debug port",
                           word->option, word->word);
    if (!matcher_has_seen(guest->matcher, guest->plan.triggers[index].image))
        return refuse(error, "%s %s never ran, and nor did any of its image", word->option,
                      word->word);
    return refuse(error, "%s %s never ran (if its callers have it inlined, mark it noinline)",
                  word->option, word->word);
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
           complain_of(guest, missed(guest, OUTSIDE_UNTIL), error);
}

static bool ended_at_text(const struct guest *guest)
{
    const int last = MAX(reached(guest, OUTSIDE_UNTIL), reached(guest, OUTSIDE_FAIL));

    return last >= 0 && guest->plan.triggers[last].image == OUTSIDE_NO_IMAGE;
}

void verdict_remark(const struct guest *guest)
{
    g_autoptr(GPtrArray) complaints = matcher_complaints(guest->matcher);
    const int idle = guest->stage == GUEST_ENDED ? missed(guest, OUTSIDE_IDLE) : -1;

    /* A machine that is stopped at a text is in the middle of a line. */
    if (ended_at_text(guest) && isatty(STDOUT_FILENO))
        (void)!write(STDOUT_FILENO, "\n", 1);
    for (guint i = 0; i < complaints->len; i++)
        warning("%s", (const char *)complaints->pdata[i]);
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
