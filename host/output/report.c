/* Gathers a profile, and cuts it into the tables that were asked for. */
#include "host/output/report.h"

#include <math.h>

#include "host/output/summary.h"

struct report {
    const struct viewing *viewing;
    const struct report_options *options;
    struct profile *profile;
    bool children;
    bool trees;
};

static void add_sample(void *context, const struct sample *sample)
{
    const struct report *report = context;

    (void)profile_add(report->profile, sample);
}

static bool begin(const struct viewing *viewing, struct sink *sink, GError **error)
{
    const struct report_options *options = viewing->options;
    const struct run *run = viewing->input->run;
    const bool chains = run->settings.flags & BP_CHAINS;
    struct report *report = g_new(struct report, 1);

    (void)error;
    *report =
        (struct report){viewing, options, .children = chains && options->children,
                        .trees = chains && options->order != TREE_NONE && !options->separator};

    const struct profile_plan plan = {options->keys, report->children || report->trees,
                                      options->inlines};

    report->profile = profile_new(run, &plan);
    sink->context = report;
    sink->sample = add_sample;
    sink->chains = plan.stacks;
    sink->lines = profile_needs_lines(report->profile);
    sink->coarse = !profile_needs_addresses(report->profile);
    return true;
}

static bool passes_limit(const struct report_table *table, const struct row *row)
{
    for (uint32_t i = 0; i < table->event_count; i++) {
        const struct row_tally *tally = &row->events[table->events[i]];

        if (percent_of((table->children ? tally->children : tally->self).weight,
                       profile_total(table->profile, table->events[i]).weight) >=
            table->options->percent_limit)
            return true;
    }
    return false;
}

static void trim_rows(struct report_table *table)
{
    const uint64_t most = table->options->rows != 0 ? table->options->rows : UINT64_MAX;
    struct row *rows = (struct row *)table->rows->data;
    guint kept = 0;

    for (guint i = 0; i < table->rows->len && kept < most; i++) {
        if (passes_limit(table, &rows[i]))
            rows[kept++] = rows[i];
    }
    g_array_set_size(table->rows, kept);
}

/* Prints the table of these events, or writes it to `json`. */
static void show_table(const struct report *report, const uint32_t *events, uint32_t count,
                       struct json_writer *json)
{
    const struct report_options *options = report->options;
    struct tree_plan plan = {
        .event = events[0],
        .children = report->children,
        .caller_first =
            options->order == TREE_USUAL ? report->children : options->order == TREE_CALLER,
        .by_samples = options->figure == TREE_COUNT && !json,
    };
    struct report_table table = {
        options,          report->viewing->input->run, report->profile, events, count,
        report->children, .tree_plan = &plan,
    };
    const uint64_t total = tree_weight(&plan, profile_total(report->profile, events[0]));

    plan.least = (uint64_t)MIN(ceil((double)total * options->tree_percent / 100), INT64_MAX);
    table.rows = profile_rows(report->profile, count > 1 ? PROFILE_ALL_EVENTS : (int)events[0],
                              report->children);
    trim_rows(&table);
    table.forest = report->trees ? forest_new(report->profile, table.rows, &plan) : nullptr;
    if (json)
        report_write_json(json, &table);
    else if (options->separator)
        report_print_csv(report->viewing->output, &table);
    else
        report_print_table(report->viewing->output, &table);
    forest_free(table.forest);
    g_array_unref(table.rows);
}

static void show_as_json(const struct report *report, const uint32_t *events, uint32_t count)
{
    struct json_writer json = {report->viewing->output, JSON_INDENTED};
    json_object *summary = json_object_new_object();

    summary_to_json(summary, report->viewing->input);
    json_begin_object(&json, nullptr);
    json_write_members(&json, summary);
    json_begin_array(&json, "events");
    for (uint32_t i = 0; i < count; i++)
        show_table(report, &events[i], 1, &json);
    json_end_array(&json);
    json_end_object(&json);
}

static bool finish(void *state, GError **error)
{
    const struct report *report = state;
    struct input *input = report->viewing->input;
    struct output *output = report->viewing->output;
    uint32_t events[RUN_EVENTS_MAX];
    uint32_t count = 0;

    if (report->children)
        profile_count_children(report->profile);
    if (!input_check_memory(input, error))
        return false;
    for (uint32_t event = 0; event < MIN(input->run->event_count, RUN_EVENTS_MAX); event++) {
        if (profile_total(report->profile, event).samples != 0)
            events[count++] = event;
    }
    if (report->options->json) {
        show_as_json(report, events, count);
        return true;
    }

    const uint32_t step = report->options->side_by_side ? count : 1;

    if (report->options->header)
        summary_print_header(output, input);
    if (!report->options->quiet)
        summary_print(output, input);
    if (stream_totals(input->stream)->samples == 0 && !report->options->quiet)
        output_text(output, "# Nothing to show (sample more often with record's -c or -F)\n");
    for (uint32_t i = 0; i < count; i += step)
        show_table(report, &events[i], step, nullptr);
    return true;
}

static void free_report(void *state)
{
    struct report *report = state;

    profile_free(report->profile);
    g_free(report);
}

const struct view report_view = {begin, finish, free_report};
