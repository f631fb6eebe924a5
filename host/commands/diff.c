/* bareperf diff: what changed between two recordings. */
#include <math.h>

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/cli/command.h"
#include "host/diff/events.h"
#include "host/diff/views.h"
#include "host/events/names.h"
#include "host/output/summary.h"
#include "host/output/view.h"
#include "host/recording/writer.h"

enum grouping {
    BY_FUNCTION,
    BY_PATH
};

struct diff_choice {
    enum grouping by;
    bool normalize;
    bool inlines;
    bool no_noise;
    double percent_limit;
    bool json;
    const char *page;
    GPtrArray *images;
    bool unlimited;
    struct filter_choice filter;
    struct terminal_choice terminal;
};

static const struct option_spec diff_options[] = {
    OPTION("by", 0, OPTION_CHOICE, struct diff_choice, by, "function|path",
           "compare each function's own cost (the default), or each call path's"),
    OPTION("normalize", 0, OPTION_SET, struct diff_choice, normalize, nullptr,
           "scale NEW to the total of OLD, for runs that did not do the same work"),
    OPTION("inline", 0, OPTION_SET, struct diff_choice, inlines, nullptr,
           "count an inlined function apart from its caller"),
    OPTION("no-noise", 0, OPTION_SET, struct diff_choice, no_noise, nullptr,
           "leave out what is within sampling noise"),
    OPTION("percent-limit", 0, OPTION_REAL, struct diff_choice, percent_limit, "PERCENT",
           "leave out changes of less than this part of the old total"),
    OPTION("json", 0, OPTION_SET, struct diff_choice, json, nullptr, "write JSON"),
    OPTION("html", 0, OPTION_TEXT, struct diff_choice, page, "FILE",
           "also write a differential flame graph"),
    OPTION("unlimited", 0, OPTION_SET, struct diff_choice, unlimited, nullptr, UNLIMITED_HELP),
    OPTION_OF_PERF("force", 'f'),
    {},
};

struct reading {
    struct input *input;
    struct filter *filter;
    struct profile *profile;
    int event;
};

static void clear_reading(struct reading *reading)
{
    g_clear_pointer(&reading->profile, profile_free);
    g_clear_pointer(&reading->filter, filter_free);
    g_clear_pointer(&reading->input, input_close);
}

static void take_sample(void *profile, const struct sample *sample)
{
    (void)profile_add(profile, sample);
}

static bool read_side(const struct diff_choice *choice, const char *path, struct reading *reading,
                      GError **error)
{
    const struct profile_plan plan = {{2, {KEY_IMAGE, KEY_SYMBOL}}, true, choice->inlines};

    reading->input =
        input_open(&(struct input_choice){path, choice->images, choice->unlimited}, nullptr, error);
    if (!reading->input || !spares_input(reading->input, choice->page, error))
        return false;
    reading->filter = filter_new(&choice->filter, reading->input->run, error);
    if (!reading->filter) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    reading->profile = profile_new(reading->input->run, &plan);

    const struct sink sink = {
        .context = reading->profile,
        .sample = take_sample,
        .chains = choice->by == BY_PATH || choice->page,
        .coarse = !choice->inlines,
        .lines = choice->inlines,
    };

    if (!view_read(reading->input, reading->filter, &sink, error))
        return false;
    for (uint32_t event = 0; event < reading->input->run->event_count; event++) {
        if (profile_total(reading->profile, event).samples)
            return true;
    }
    return refuse(error, "%s has no samples to compare", path);
}

static const struct run_event *event_of(const struct reading *reading)
{
    return &reading->input->run->events[reading->event];
}

/* Moves on to the next event that has samples, from -1. Those that -e left out have none. */
static bool next_event(struct reading *reading)
{
    while (++reading->event < (int)reading->input->run->event_count) {
        if (profile_total(reading->profile, reading->event).samples)
            return true;
    }
    return false;
}

static char *list_events(struct reading *reading)
{
    GString *const names = g_string_new(nullptr);

    for (reading->event = -1; next_event(reading);)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", event_of(reading)->name);
    return g_string_free(names, false);
}

/* The first that has samples in both. */
static bool choose_event(struct reading *sides, GError **error)
{
    struct reading *const before = &sides[SIDE_OLD];
    struct reading *const after = &sides[SIDE_NEW];

    for (before->event = -1; next_event(before);) {
        for (after->event = -1; next_event(after);) {
            if (events_are_comparable(event_of(before), event_of(after)))
                return true;
        }
    }

    g_autofree char *old_events = list_events(before);
    g_autofree char *new_events = list_events(after);

    return refuse(
        error, "no common event: %s has samples of %s, and %s of %s (record both with the same -e)",
        before->input->path, old_events, after->input->path, new_events);
}

static struct comparison *compare(const struct diff_choice *choice, const struct reading *sides)
{
    struct comparison *const comparison = comparison_new();
    const struct run_event *const marked =
        event_of(&sides[event_of(&sides[SIDE_NEW])->modelled ? SIDE_NEW : SIDE_OLD]);
    g_autofree char *title = summary_event_title(marked);

    comparison->event = event_of(&sides[SIDE_OLD])->name;
    comparison->title = g_string_chunk_insert(comparison->texts, title);
    comparison->modelled = marked->modelled;
    comparison->clock = event_is_clock(&event_of(&sides[SIDE_OLD])->event);
    comparison->normalize = choice->normalize;
    comparison->exact = true;
    for (enum side side = 0; side < SIDES; side++) {
        g_autofree char *name = text_printable(sides[side].input->path, -1);

        comparison->names[side] = g_string_chunk_insert(comparison->texts, name);
        comparison->exact &= run_event_is_exact(event_of(&sides[side]));
        comparison_add(comparison, side, sides[side].profile, sides[side].event);
    }
    return comparison;
}

/* Lost samples read as an improvement, so each caveat names its file. */
static GPtrArray *find_caveats(const struct comparison *comparison, const struct reading *sides)
{
    GPtrArray *const caveats = g_ptr_array_new_with_free_func(g_free);

    for (enum side side = 0; side < SIDES; side++) {
        const struct input *const input = sides[side].input;
        g_autoptr(GPtrArray) own = totals_caveats(stream_totals(input->stream), input->run);

        for (uint32_t i = 0; i < own->len; i++)
            g_ptr_array_add(caveats,
                            g_strconcat(comparison->names[side], ": ", own->pdata[i], nullptr));
    }
    return caveats;
}

static bool write_page(const char *path, const struct comparison *comparison,
                       const GPtrArray *caveats, GError **error)
{
    struct output *const output = output_open(path, nullptr, error);

    if (!output)
        return false;
    diff_write_page(comparison, caveats, output);
    return output_close(output, error);
}

static bool write_changes(const struct diff_choice *choice, const struct comparison *comparison,
                          GError **error)
{
    g_autoptr(GArray) all = comparison_changes(comparison, choice->by == BY_PATH);
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(struct change));
    const double least = choice->percent_limit / 100 * comparison->totals[SIDE_OLD].weight;
    struct output *const output = output_open(nullptr, &choice->terminal, error);

    if (!output)
        return false;
    for (uint32_t i = 0; i < all->len; i++) {
        const struct change *const change = &g_array_index(all, struct change, i);

        if (fabs(change_size(change)) >= least && !(choice->no_noise && change->noise))
            g_array_append_vals(changes, change, 1);
    }
    if (choice->json)
        output_json(output, diff_to_json(comparison, changes), true);
    else
        diff_print(comparison, changes, output);
    return output_close(output, error);
}

static bool show(const struct diff_choice *choice, const struct reading *sides, GError **error)
{
    struct comparison *const comparison = compare(choice, sides);
    g_autoptr(GPtrArray) caveats = find_caveats(comparison, sides);
    const bool done = (!choice->page || write_page(choice->page, comparison, caveats, error)) &&
                      write_changes(choice, comparison, error);

    for (uint32_t i = 0; i < caveats->len; i++)
        warning("%s", (const char *)caveats->pdata[i]);
    /* That the old program was rebuilt is the usual case, and a recording has its names. */
    if (choice->inlines || sides[SIDE_OLD].input->run->origin == RUN_PERF)
        stream_warn(sides[SIDE_OLD].input->stream);
    stream_warn(sides[SIDE_NEW].input->stream);
    comparison_free(comparison);
    return done;
}

static bool diff(const struct diff_choice *choice, char **paths, struct reading *sides,
                 GError **error)
{
    if (g_strv_length(paths) != SIDES)
        return refuse(error, "diff takes two recordings: bareperf diff OLD NEW");
    return read_side(choice, paths[SIDE_OLD], &sides[SIDE_OLD], error) &&
           read_side(choice, paths[SIDE_NEW], &sides[SIDE_NEW], error) &&
           choose_event(sides, error) && show(choice, sides, error);
}

static int run_diff(void *values, const struct operands *operands, GError **error)
{
    g_autofree char *earlier = recording_old_path(RECORDING_DEFAULT_PATH);
    char *last_two[] = {earlier, RECORDING_DEFAULT_PATH, nullptr};
    struct reading sides[SIDES] = {};
    const bool done = diff(values, operands->words[0] ? operands->words : last_two, sides, error);

    for (enum side side = 0; side < SIDES; side++)
        clear_reading(&sides[side]);
    return done ? STATUS_OK : STATUS_BAD_INPUT;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "show what changed between two recordings",
    .usage = "[OLD NEW]",
    .description = "Functions are matched by name, without Rust's hashes or a compiler's suffixes, "
                   "so a rebuild may move every address. The two may have different periods. "
                   "With no files, it compares " RECORDING_DEFAULT_PATH
                   ".old with " RECORDING_DEFAULT_PATH ".",
    .groups =
        (const struct option_group[]){
            {"Comparison", diff_options, 0},
            {"Input", image_options, offsetof(struct diff_choice, images)},
            {"Filters", filter_options, offsetof(struct diff_choice, filter)},
            {"Terminal", terminal_options, offsetof(struct diff_choice, terminal)},
            {},
        },
    .size = sizeof(struct diff_choice),
    .run = run_diff,
};
