/* Turns exact counts into figures, and refuses every run that falls short. */
#include "host/check/measure.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "host/check/input.h"
#include "host/check/regions.h"
#include "host/check/settings.h"
#include "host/check/verdict.h"
#include "host/machine/interrupt.h"

/* The argv[0] of every PROGRAM that is a file: even copying a name takes instructions. */
#define PROGRAM_NAME "program"
#define REFERENCE_KERNEL "kernel.elf"
#define NOWHERE "/dev/null"

typedef struct tally Tally;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

static bool check_end(const struct benchmark *benchmark, int status, const struct tally *tally,
                      GError **error)
{
    const struct outside_options *outside = &benchmark->options.measure.outside;
    const char *const name = benchmark->command[0];

    if (interrupt_signal())
        return fail_with(error, STATUS_SIGNAL + interrupt_signal(), "interrupted");
    if (status != STATUS_OK || !tally)
        return lose_target(error, "%s failed with status %d, so its counts say nothing", name,
                           status);
    if (tally->account.proven)
        return true;
    if (outside->inside)
        return lose_target(error, "the run ended while --inside %s had not returned",
                           (char *)outside->inside->pdata[0]);
    return lose_target(error, "%s was not seen to finish, so its counts say nothing", name);
}

/* A limit may ask again for what a group has. */
static bool is_same_event(const struct bp_event *a, const struct bp_event *b)
{
    return a->type == b->type && a->config == b->config &&
           !((a->flags ^ b->flags) & ~BP_EVENT_GROUPED);
}

static bool check_names(const struct tally *tally, GError **error)
{
    const struct run_event *events = tally->run->events;

    for (uint32_t i = 0; i < tally->event_count; i++) {
        if (strpbrk(events[i].name, " \t"))
            return refuse(error, "a baseline cannot hold the event '%s' (leave out its blanks)",
                          events[i].name);
        for (uint32_t j = 0; j < i; j++) {
            if (g_str_equal(events[i].name, events[j].name) &&
                !is_same_event(&events[i].event, &events[j].event))
                return refuse(error, "two events are called %s (give each a name of its own)",
                              events[i].name);
        }
    }
    return true;
}

static bool check_counted(const struct tally *tally, GError **error)
{
    for (uint32_t i = 0; i < tally->event_count; i++) {
        if (tally->run->events[i].unsupported)
            return refuse(error, "%s was not counted (see bareperf list)",
                          tally->run->events[i].name);
    }
    return !tally->lost || refuse(error, "some counts were lost on their way from the virtual PMU");
}

/* Functions of several images may share a name, and one that is unclear then stands for all. */
static void set_tail_calls(struct figures *figures, const char *name,
                           const struct tally_function *function)
{
    if (function->unclear)
        figures_set_for(figures, SETTING_TAIL_CALLS, name, TAIL_CALLS_UNCLEAR);
    else if (function->jumps && !*figures_setting_for(figures, SETTING_TAIL_CALLS, name))
        figures_set_for(figures, SETTING_TAIL_CALLS, name, TAIL_CALLS_COUNTED);
}

static void add_functions(struct figures *figures, const struct benchmark *benchmark,
                          const struct tally *tally, uint32_t event)
{
    for (guint i = 0; i < tally->functions->len; i++) {
        const struct tally_function *function = tally->functions->pdata[i];
        const bool kernel = !benchmark->options.measure.outside.vm &&
                            g_str_equal(function->image, REFERENCE_KERNEL);
        g_autofree char *name = g_strconcat(function->name, kernel ? KERNEL_FUNCTION : "", nullptr);

        if (function->total[event] == 0)
            continue;

        struct counted *counted = figures_add(
            figures, (struct figure_key){FIGURE_FUNCTION, tally->run->events[event].name, name});

        counted->count += function->total[event];
        counted->own += function->own[event];
        set_tail_calls(figures, counted->key.name, function);
        if (function->in_cycle && tally->account.folded)
            figures_set_for(figures, SETTING_CUT_CHAINS, counted->key.name, "yes");
    }
}

static void add_event(struct figures *figures, const struct benchmark *benchmark,
                      const struct tally *tally, uint32_t event)
{
    const struct run_event *described = &tally->run->events[event];
    const struct figure_key key = {FIGURE_TOTAL, described->name, ""};

    if (figures_find(figures, key))
        return;

    struct counted *total = figures_add(figures, key);

    total->count = tally->totals[event];
    total->modelled = described->modelled;
    add_functions(figures, benchmark, tally, event);
}

/* A run that is stopped early may not have told of its marks yet, so the name is looked for too. */
static bool marks_regions(const struct benchmark *benchmark, const struct tally *tally)
{
    for (guint i = 0; !benchmark->options.measure.outside.vm && i < tally->functions->len; i++) {
        if (g_str_equal(((const struct tally_function *)tally->functions->pdata[i])->name,
                        REGION_MARK))
            return true;
    }
    return tally->account.news.marks_regions;
}

/* What the workload prints is shown once, and not again for each further run. */
static bool prepare_rerun(struct benchmark *benchmark, GError **error)
{
    return check_input_rewind(benchmark, error) &&
           check_redirect(STDOUT_FILENO, NOWHERE, O_WRONLY, error);
}

static struct figures *measure_once(struct benchmark *benchmark, GError **error)
{
    g_autoptr(Tally) tally = nullptr;
    g_autoptr(Figures) figures = figures_new();
    const int status = tally_run(&benchmark->options.measure, benchmark->command, &tally, error);

    if (*error || !check_end(benchmark, status, tally, error) || !check_counted(tally, error) ||
        !check_names(tally, error))
        return nullptr;
    for (uint32_t event = 0; event < tally->event_count; event++)
        add_event(figures, benchmark, tally, event);
    settings_describe(figures, benchmark, tally);
    if (marks_regions(benchmark, tally) &&
        !(prepare_rerun(benchmark, error) && regions_measure(benchmark, figures, error)))
        return nullptr;
    return g_steal_pointer(&figures);
}

struct figures *benchmark_measure(struct benchmark *benchmark, bool twice, GError **error)
{
    struct measure_options *options = &benchmark->options.measure;
    g_autoptr(GPtrArray) limited = limits_events(benchmark->limits);

    options->outside.placed = limited;
    options->inherit = true;
    options->program_name = PROGRAM_NAME;
    if (benchmark->folder && chdir(benchmark->folder) != 0) {
        (void)refuse(error, "cannot enter %s: %s", benchmark->folder, g_strerror(errno));
        return nullptr;
    }

    g_autoptr(Figures) first =
        check_input_rewind(benchmark, error) ? measure_once(benchmark, error) : nullptr;

    if (!first || !twice)
        return g_steal_pointer(&first);
    options->repeated = true;

    g_autoptr(Figures) second =
        prepare_rerun(benchmark, error) ? measure_once(benchmark, error) : nullptr;

    if (!second || !verdict_check_spread(benchmark->limits, first, second, error))
        return nullptr;
    return g_steal_pointer(&first);
}
