/* report --mem, --branches and --fetch: each is a few tables of IBS fields, by some grouping. */
#include <inttypes.h>

#include "host/analysis/breakdown.h"
#include "host/base/error.h"
#include "host/output/report.h"
#include "host/output/summary.h"
#include "host/stream/json.h"

enum {
    COLUMN_WIDTH = 9,
    USUAL_ROWS = 20,
    BAR_WIDTH = 40,
};

enum topic {
    TOPIC_MEMORY,
    TOPIC_BRANCHES,
    TOPIC_FETCHES,
};

/* A flag is shown as how many samples had it set, and any other field as its mean. */
struct columns {
    unsigned count;
    int lead; /* the one that ranks the rows, or -1 */
    enum ibs_field fields[BREAKDOWN_FIELDS];
    const char *titles[BREAKDOWN_FIELDS];
};

static const struct columns histogram = {0, -1};
static const struct columns source_columns = {1, -1, {IBS_OP_MISS_LATENCY}, {"Latency"}};
static const struct columns tlb_columns = {1, -1, {IBS_OP_TLB_REFILL_LATENCY}, {"Refill"}};

static const struct columns access_columns = {
    6,
    5,
    {IBS_OP_LOAD, IBS_OP_STORE, IBS_OP_CACHE_MISS, IBS_OP_L2_MISS, IBS_OP_L1_TLB_MISS,
     IBS_OP_MISS_LATENCY},
    {"Loads", "Stores", "L1 miss", "L2 miss", "TLB miss", "Latency"},
};

static const struct columns branch_columns = {
    2, 1, {IBS_OP_TAKEN, IBS_OP_MISPREDICTED}, {"Taken", "Mispred."}};

static const struct columns fetch_columns = {
    7,
    6,
    {IBS_FETCH_COMPLETED, IBS_FETCH_ICACHE_MISS, IBS_FETCH_L2_MISS, IBS_FETCH_L3_MISS,
     IBS_FETCH_L1_TLB_MISS, IBS_FETCH_L2_TLB_MISS, IBS_FETCH_LATENCY},
    {"Complete", "L1 miss", "L2 miss", "L3 miss", "TLB miss", "Walks", "Latency"},
};

static const struct section {
    enum topic topic;
    enum grouping grouping;
    const char *name;
    const char *title;
    const struct columns *columns; /* the same wherever the grouping is */
    bool shared;
} sections[] = {
    {TOPIC_MEMORY, BY_LOAD_SOURCE, "sources", "Loads by data source", &source_columns},
    {TOPIC_MEMORY, BY_MISS_LATENCY, "latencies", "Missing loads by latency, in cycles", &histogram},
    {TOPIC_MEMORY, BY_TLB_OUTCOME, "tlb", "Loads and stores by data TLB outcome", &tlb_columns},
    {TOPIC_MEMORY, BY_MEMORY_INSTRUCTION, "instructions", "By instruction", &access_columns},
    {TOPIC_MEMORY, BY_DATA_SYMBOL, "symbols", "By data symbol", &access_columns},
    {TOPIC_MEMORY, BY_PAGE, "pages", "By page", &access_columns},
    {TOPIC_MEMORY, BY_CACHE_LINE, "lines", "By cache line", &access_columns},
    {TOPIC_MEMORY, BY_CACHE_LINE, "shared_lines", "Cache lines that several CPUs write",
     &access_columns, true},
    {TOPIC_BRANCHES, BY_BRANCH, "branches", "Branches, most mispredicted first", &branch_columns},
    {TOPIC_FETCHES, BY_FETCHED_FUNCTION, "fetches", "Fetches by function", &fetch_columns},
    {TOPIC_FETCHES, BY_FETCH_LATENCY, "fetch_latencies", "Fetches by latency, in cycles",
     &histogram},
};

struct ibs_report {
    const struct viewing *viewing;
    const struct report_options *options;
    uint32_t parts;                          /* of any sample */
    struct breakdown *breakdowns[GROUPINGS]; /* nullptr where not asked for */
};

static void add_sample(void *context, const struct sample *sample)
{
    struct ibs_report *report = context;

    report->parts |= sample->record->sample.parts;
    for (size_t i = 0; i < GROUPINGS; i++) {
        if (report->breakdowns[i])
            breakdown_add(report->breakdowns[i], sample);
    }
}

static bool begin(const struct viewing *viewing, struct sink *sink, GError **error)
{
    const struct report_options *options = viewing->options;
    const bool wanted[] = {options->memory, options->branches, options->fetches};
    struct ibs_report *report = g_new(struct ibs_report, 1);

    (void)error;
    *report = (struct ibs_report){viewing, options};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        const struct section *section = &sections[i];

        if (wanted[section->topic] && !report->breakdowns[section->grouping])
            report->breakdowns[section->grouping] =
                breakdown_new(viewing->input->run, section->grouping, section->columns->fields,
                              section->columns->count);
    }
    sink->context = report;
    sink->sample = add_sample;
    sink->data = true;
    return true;
}

static double mean_of(const struct field_sum *field)
{
    return (double)field->sum / (double)field->known;
}

static void print_group(struct output *output, const struct section *section,
                        const struct group *group, uint64_t total)
{
    const struct columns *columns = section->columns;

    output_char(output, ' ');
    output_share(output, group->samples, total, COLUMN_WIDTH);
    output_decimal(output, group->samples, COLUMN_WIDTH, ' ');
    for (unsigned i = 0; i < columns->count; i++) {
        if (group->fields[i].known == 0)
            output_padded(output, "-", COLUMN_WIDTH);
        else if (ibs_field_is_flag(columns->fields[i]))
            output_decimal(output, group->fields[i].sum, COLUMN_WIDTH, ' ');
        else
            output_format(output, "%*.1f", COLUMN_WIDTH, mean_of(&group->fields[i]));
    }
    if (section->shared)
        output_decimal(output, group->writers, COLUMN_WIDTH, ' ');
    output_text(output, "  ");
    output_padded(output, group->label, columns == &histogram ? -(int)sizeof "32768-65535" : 0);
    if (columns == &histogram)
        output_repeat(output, '*', (int)((BAR_WIDTH * group->samples + total - 1) / total));
    output_char(output, '\n');
}

static void print_section(struct output *output, const struct section *section,
                          const GArray *groups, uint64_t total)
{
    output_format(output, "#\n# %s%s\n", section->title, groups->len == 0 ? ": none" : "");
    if (groups->len == 0)
        return;
    output_format(output, "#%*s%*s", COLUMN_WIDTH, "Share", COLUMN_WIDTH, "Samples");
    for (unsigned i = 0; i < section->columns->count; i++)
        output_padded(output, section->columns->titles[i], COLUMN_WIDTH);
    if (section->shared)
        output_padded(output, "CPUs", COLUMN_WIDTH);
    output_char(output, '\n');
    for (guint i = 0; i < groups->len; i++)
        print_group(output, section, &g_array_index(groups, struct group, i), total);
}

static void group_to_json(json_object *json, const struct section *section,
                          const struct group *group, uint64_t total)
{
    json_put_text(json, "name", group->label);
    json_put_number(json, "samples", group->samples);
    json_put_real(json, "percent", percent_of(group->samples, total));
    for (unsigned i = 0; i < section->columns->count; i++) {
        const enum ibs_field field = section->columns->fields[i];

        if (group->fields[i].known == 0)
            json_put_text(json, ibs_field_name(field), nullptr);
        else if (ibs_field_is_flag(field))
            json_put_number(json, ibs_field_name(field), group->fields[i].sum);
        else
            json_put_real(json, ibs_field_name(field), mean_of(&group->fields[i]));
    }
    if (section->shared)
        json_put_number(json, "writing_cpus", group->writers);
}

static void show_section(const struct ibs_report *report, const struct section *section,
                         json_object *json)
{
    const struct breakdown *breakdown = report->breakdowns[section->grouping];
    const uint64_t total = breakdown_samples(breakdown);
    const uint64_t most = report->options->rows != 0 ? report->options->rows : USUAL_ROWS;
    g_autoptr(GArray) groups = breakdown_groups(breakdown, section->columns->lead, section->shared,
                                                section->columns->lead < 0 ? UINT64_MAX : most);

    if (!json) {
        print_section(report->viewing->output, section, groups, total);
        return;
    }

    json_object *array = json_put_array(json, section->name);

    for (guint i = 0; i < groups->len; i++)
        group_to_json(json_append_object(array), section, &g_array_index(groups, struct group, i),
                      total);
}

static bool check_samples(const struct ibs_report *report, GError **error)
{
    const struct report_options *options = report->options;
    const bool no_op = (options->memory || options->branches) && !(report->parts & BP_MASK_IBS_OP);
    const char *unit = no_op ? "op" : "fetch";

    if (!no_op && (!options->fetches || (report->parts & BP_MASK_IBS_FETCH)))
        return true;
    return refuse(error,
                  "no sample chosen from %s has IBS %s registers (record with -e ibs_%s//%s)",
                  report->viewing->input->path, unit, unit,
                  report->viewing->input->run->origin == RUN_PERF ? " --raw-samples" : "");
}

static bool finish(void *state, GError **error)
{
    const struct ibs_report *report = state;
    struct input *input = report->viewing->input;
    struct output *output = report->viewing->output;
    const bool modelled = input->run->cpu_model != nullptr;

    if (!check_samples(report, error))
        return false;

    json_object *json = report->options->json ? json_object_new_object() : nullptr;

    if (json) {
        summary_to_json(json, input);
        json_put_flag(json, "modelled", modelled);
    } else {
        summary_print(output, input);
        if (modelled)
            output_text(output, "# Misses, latencies and mispredictions are modelled\n");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (report->breakdowns[sections[i].grouping])
            show_section(report, &sections[i], json);
    }
    if (json)
        output_json(output, json, true);
    return true;
}

static void free_report(void *state)
{
    struct ibs_report *report = state;

    for (size_t i = 0; i < GROUPINGS; i++)
        g_clear_pointer(&report->breakdowns[i], breakdown_free);
    g_free(report);
}

const struct view ibs_view = {begin, finish, free_report};
