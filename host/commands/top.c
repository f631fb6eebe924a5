/* bareperf top: a live profile. */
#include <stdio.h>

#include "host/base/error.h"
#include "host/cli/command.h"
#include "host/session/decoding.h"
#include "host/top/screen.h"

constexpr double LONGEST_FLUSH = 0.1;

enum {
    DEFAULT_TEXT_ROWS = 20
};

struct top_options {
    struct measure_options measure;
    struct dashboard_choice choice;
    double delay;
    const char *filter;
    const char *keys;
    bool stdio;
};

#define ROW(name, letter, kind, field, ...) \
    OPTION(name, letter, kind, struct top_options, field, __VA_ARGS__)

static const struct option_spec top_options[] = {
    ROW("inherit", 'i', OPTION_SET, measure.inherit, nullptr,
        "measure children too; as in the first perf top, and the reverse of stat's -i"),
    ROW("no-inherit", 0, OPTION_CLEAR, measure.inherit, nullptr, "leave them out (default)"),
    ROW("group", 0, OPTION_SET, measure.one_group, nullptr, "make one group of all the events"),
    ROW("delay", 'd', OPTION_SECONDS, delay, "SECONDS", "between refreshes (default 1)"),
    ROW("entries", 'E', OPTION_NUMBER, choice.rows, "ROWS",
        "show at most so many rows (default with --stdio: 20)", .minimum = 1),
    ROW("count-filter", 'f', OPTION_NUMBER, choice.minimum, "MINIMUM",
        "hide rows with fewer samples"),
    ROW("sym-filter", 's', OPTION_TEXT, filter, "PATTERN",
        "only symbols that hold this, or match its * and ?; as in the first perf top, it does not "
        "sort"),
    ROW("sort", 0, OPTION_TEXT, keys, "KEYS", "the columns, as in report (default " KEYS_USUAL ")"),
    ROW("zero", 'z', OPTION_SET, choice.zero, nullptr, "start from nothing at each refresh"),
    ROW("stdio", 0, OPTION_SET, stdio, nullptr, "print each refresh as text, as in a pipe"),
    {},
};

static const struct option_group groups[] = {
    {"What to show", top_options, 0},
    {"Sampling", sampling_option_table, offsetof(struct top_options, measure)},
    MEASURE_OPTION_GROUPS(offsetof(struct top_options, measure)),
    {},
};

struct top {
    struct top_options *options;
    const char *subject;
    const struct run *run;
    struct dashboard *dashboard;
    struct screen *screen; /* nullptr when it prints text */
    int64_t refreshed_at;
    bool quit;
};

static void print_dashboard(const struct top *top)
{
    struct dashboard_choice *choice = &top->options->choice;

    if (choice->rows == 0)
        choice->rows = DEFAULT_TEXT_ROWS;
    for (choice->event = 0; choice->event < top->run->event_count; choice->event++) {
        g_autoptr(GArray) lines = dashboard_lines(top->dashboard);

        for (guint i = 0; i < lines->len; i++)
            puts(g_array_index(lines, struct dashboard_line, i).text);
        putchar('\n');
    }
    fflush(stdout);
}

static bool begin_run(void *context, const struct run *run, struct sink *sink, GError **error)
{
    struct top *top = context;
    struct dashboard_choice *choice = &top->options->choice;

    if (run->event_count == 0)
        return refuse(error, "the target samples no event");
    top->run = run;
    top->dashboard = dashboard_new(run, top->subject, choice);
    *sink = (struct sink){top->dashboard, dashboard_take_sample, dashboard_take_record,
                          .coarse = !dashboard_needs_addresses(top->dashboard)};
    top->refreshed_at = g_get_monotonic_time();
    if (!top->options->stdio)
        top->screen = screen_open(top->dashboard, choice, run->event_count);
    if (top->screen)
        screen_draw(top->screen);
    return true;
}

static bool keep_up(void *context)
{
    struct top *top = context;
    const int64_t now = g_get_monotonic_time();

    if ((double)(now - top->refreshed_at) >= top->options->delay * G_USEC_PER_SEC) {
        top->refreshed_at = now;
        dashboard_refresh(top->dashboard);
        if (top->screen)
            screen_draw(top->screen);
        else
            print_dashboard(top);
    }
    if (top->screen && !screen_serve_keys(top->screen))
        top->quit = true;
    return !top->quit && !ferror(stdout);
}

/* A run that ends by itself leaves its last picture behind, however short it was. */
static bool end_run(void *context, struct stream *stream, GError **error)
{
    struct top *top = context;

    (void)error;
    g_clear_pointer(&top->screen, screen_close);
    if (!top->quit) {
        dashboard_refresh(top->dashboard);
        print_dashboard(top);
    }
    totals_warn(stream_totals(stream), top->run);
    stream_warn(stream);
    dashboard_free(top->dashboard);
    return true;
}

static int run_top(void *values, const struct operands *operands, GError **error)
{
    struct top_options *options = values;
    struct measure_options *measure = &options->measure;
    char **command = measure_command(operands);
    g_autofree char *subject = measure_options_subject(measure, command);
    g_autoptr(GString) filter = g_string_new(options->filter);
    struct top top = {options, subject};
    struct decoding decoding = {&top, begin_run, keep_up, end_run};
    const struct run_sink sink = decoding_sink(&decoding);

    if (!key_list_parse(&options->choice.keys, options->keys, error))
        return STATUS_BAD_INPUT;
    options->choice.filter = filter;
    measure->target.machine.realtime = true;
    measure->keeps_keyboard = !options->stdio;
    measure->flush = MIN(options->delay / 2, LONGEST_FLUSH);
    return source_run(measure, command, &sink, error);
}

const struct command top_command = {
    .name = "top",
    .summary = "show a live profile",
    .usage = MEASURE_USAGE,
    .description =
        "Older samples fade by an eighth at each refresh. Keys: q quits, s sorts by the "
        "next column, / filters, z forgets all samples, e shows the next event. Unlike "
        "stat and record, top leaves children out until -i is given; its heading says "
        "which holds. -i and -s mean what they did in the first perf top, not in today's.",
    .operands = OPERANDS_COMMAND,
    .groups = groups,
    .defaults = &(const struct top_options){.delay = 1, .keys = KEYS_USUAL},
    .size = sizeof(struct top_options),
    .run = run_top,
};
