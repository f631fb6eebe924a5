/* The tables of the shared options, and which of them go together. */
#include "host/session/options.h"

#include "host/base/error.h"
#include "host/base/text.h"

#define ROW(name, letter, kind, field, ...) \
    OPTION(name, letter, kind, struct measure_options, field, __VA_ARGS__)

const struct option_spec selection_option_table[] = {
    ROW("event", 'e', OPTION_TEXTS, events, "EVENTS", "events, with commas; see bareperf list"),
    ROW("all-cpus", 'a', OPTION_SET, all_cpus, nullptr, "whatever runs, on every CPU"),
    ROW("cpu", 'C', OPTION_NUMBERS, cpus, "LIST", "whatever runs on these CPUs, such as 0,2-3",
        .maximum = BP_MAX_CPUS - 1),
    ROW("pid", 'p', OPTION_NUMBERS, pids, "LIST", "every thread of these running processes"),
    ROW("tid", 't', OPTION_NUMBERS, tids, "LIST", "these running threads"),
    ROW("duration", 0, OPTION_SECONDS, duration, "SECONDS",
        "end after this much of the target's time"),
    {},
};

const struct option_spec sampling_option_table[] = {
    ROW("count", 'c', OPTION_NUMBER, period, "PERIOD",
        "take a sample every so many events, or nanoseconds of a clock", .minimum = 1,
        .maximum = BP_PERIOD_MAX),
    ROW("freq", 'F', OPTION_RATE, frequency, "HZ|max",
        "adapt the period to so many samples a second (default 4000); max is 100000, or what a "
        "slow link carries",
        .minimum = 1, .maximum = UINT32_MAX),
    RING_SIZE_OPTION(struct measure_options, ring_size,
                     "each CPU's ring, such as 64K, rounded down to a power of two"),
    {},
};

char **measure_command(const struct operands *operands)
{
    return operands->rest && operands->rest[0] ? operands->rest : nullptr;
}

static guint length_of(const GArray *list)
{
    return list ? list->len : 0;
}

bool measure_options_check(const struct measure_options *options, char **command, GError **error)
{
    const char *const tasks = options->pids ? "-p" : options->tids ? "-t" : nullptr;
    const char *const cpus = options->all_cpus ? "-a" : options->cpus ? "-C" : nullptr;

    if (options->period && options->frequency)
        return refuse(error, "-c and -F conflict (give a period or a rate, not both)");
    if (tasks && cpus)
        return refuse(error, "%s and %s conflict (choose tasks or CPUs, not both)", tasks, cpus);
    if (tasks && !options->target.link)
        return refuse(error, "%s needs a running target (give --target; bareperf vm starts one)",
                      tasks);
    if (length_of(options->pids) + length_of(options->tids) > BP_MAX_IDS)
        return refuse(error, "-p and -t take at most %d ids together (-a measures every task)",
                      BP_MAX_IDS);
    if (!command && !options->target.link)
        return refuse(error, "nothing to measure (give -- PROGRAM or --target LINK; bareperf list "
                             "shows the built-in workloads)");
    return true;
}

bool measure_options_follow_program(const struct measure_options *options)
{
    return !options->pids && !options->tids && !options->all_cpus && !options->cpus;
}

static void append_list(GString *text, const char *title, const GArray *list)
{
    if (!list)
        return;
    g_string_append_printf(text, "%s%s", text->len ? " and " : "", title);
    for (guint i = 0; i < list->len; i++)
        g_string_append_printf(text, "%s%u", i ? "," : "", g_array_index(list, uint32_t, i));
    g_string_append_c(text, '\'');
}

char *measure_options_subject(const struct measure_options *options, char **command)
{
    g_autoptr(GString) text = g_string_new(nullptr);

    append_list(text, "process id '", options->pids);
    append_list(text, "thread id '", options->tids);
    append_list(text, "'CPU(s) ", options->cpus);
    if (text->len == 0) {
        g_autofree char *program =
            command && !options->all_cpus ? g_strjoinv(" ", command) : nullptr;

        g_string_printf(text, "'%s'", program ? program : "system wide");
    }
    return text_printable(text->str, -1);
}
