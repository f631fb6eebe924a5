/* bareperf report: where the samples fell. */
#include "host/output/report.h"

#include <string.h>

#include "host/base/error.h"
#include "host/cli/command.h"

#define REPORT(name, letter, kind, field, ...) \
    OPTION(name, letter, kind, struct report_options, field, __VA_ARGS__)

static const struct option_spec options[] = {
    REPORT("sort", 's', OPTION_TEXT, sort, "KEY,...",
           "what makes a row: comm, pid, tid, cpu, mode, image, symbol, address, srcline, srcfile "
           "(default " KEYS_USUAL ")"),
    REPORT("children", 0, OPTION_SET, children, nullptr,
           "add what a function calls to it (the default, with call chains)"),
    REPORT("no-children", 0, OPTION_CLEAR, children, nullptr,
           "count only a function's own samples"),
    REPORT("call-graph", 'g', OPTION_TEXT, call_graph, "WORD,...",
           "the trees: none; caller or callee first; as a graph, fractal, flat or folded; with "
           "percent, period or count; and the lightest branch to show, in percent (default 0.5)"),
    REPORT("inline", 0, OPTION_SET, inlines, nullptr, "show inlined functions as functions"),
    REPORT("no-inline", 0, OPTION_CLEAR, inlines, nullptr, nullptr),
    REPORT("group", 0, OPTION_SET, side_by_side, nullptr,
           "show all events side by side in one table"),
    REPORT("show-nr-samples", 'n', OPTION_SET, sample_counts, nullptr, "add a column of samples"),
    REPORT("show-total-period", 0, OPTION_SET, periods, nullptr, "add a column of events"),
    REPORT("percent-limit", 0, OPTION_REAL, percent_limit, "PERCENT", "leave out lighter rows"),
    REPORT("entries", 'E', OPTION_NUMBER, rows, "ROWS",
           "the most rows in a table (default: all; 20 in the IBS views)", .minimum = 1),
    REPORT("field-separator", 't', OPTION_TEXT, separator, "SEP",
           "print rows as CSV, with no trees"),
    REPORT("header", 0, OPTION_SET, header, nullptr, "start with what was measured"),
    REPORT("quiet", 'q', OPTION_SET, quiet, nullptr, "leave out the headings"),
    REPORT("json", 0, OPTION_SET, json, nullptr, "print one JSON object"),
    OPTION_OF_PERF("force", 'f'),
    OPTION_OF_PERF("stdio", 0),
    {},
};

static const struct option_spec ibs_options[] = {
    REPORT("mem", 0, OPTION_SET, memory, nullptr,
           "loads and stores by source, latency, TLB, data symbol, page and cache line (ibs_op)"),
    REPORT("branches", 'b', OPTION_SET, branches, nullptr,
           "taken and mispredicted branches (ibs_op)"),
    REPORT("fetch", 0, OPTION_SET, fetches, nullptr,
           "instruction-cache and TLB misses, and their latency (ibs_fetch)"),
    {},
};

static bool find_word(const char *const *words, const char *word, unsigned *index)
{
    for (*index = 0; words[*index]; ++*index) {
        if (strcmp(words[*index], word) == 0)
            return true;
    }
    return false;
}

static bool take_tree_word(struct report_options *chosen, const char *word)
{
    static const char *const orders[] = {"none", "caller", "callee", nullptr};
    static const char *const layouts[] = {"graph", "fractal", "flat", "folded", nullptr};
    static const char *const figures[] = {"percent", "period", "count", nullptr};
    unsigned index;

    if (find_word(orders, word, &index))
        chosen->order = chosen->order == TREE_NONE ? TREE_NONE : TREE_NONE + index;
    else if (find_word(layouts, word, &index))
        chosen->layout = index;
    else if (find_word(figures, word, &index))
        chosen->figure = index;
    else
        return strcmp(word, "function") == 0; /* perf's word for what a frame is anyway */
    return true;
}

static bool parse_call_graph(struct report_options *chosen, GError **error)
{
    g_auto(GStrv) words = g_strsplit(chosen->call_graph ? chosen->call_graph : "", ",", -1);
    bool has_percent = false;

    for (char **word = words; *word; word++) {
        char *end;
        const double percent = g_ascii_strtod(*word, &end);

        if (end != *word && *end == '\0' && percent >= 0 && percent <= 100 && !has_percent) {
            chosen->tree_percent = percent;
            has_percent = true;
        } else if (!take_tree_word(chosen, *word)) {
            return refuse(error,
                          "-g: '%s' has no meaning here (choose from none, caller, callee, graph, "
                          "fractal, flat, folded, percent, period, count and one percentage)",
                          *word);
        }
    }
    return true;
}

static bool check_combination(const struct report_options *chosen, bool ibs, GError **error)
{
    const bool text_only = chosen->separator || chosen->header || chosen->quiet;

    if (ibs && (chosen->sort || chosen->side_by_side || chosen->percent_limit > 0 || text_only))
        return refuse(error, "the IBS views have fixed tables, and take no --sort, --group, "
                             "--percent-limit, --header, -q or -t (use filters, -E and --json)");
    if (chosen->json && text_only)
        return refuse(error, "--json takes no --header, -q or -t (leave one out)");
    if (chosen->separator && chosen->separator[0] == '\0')
        return refuse(error, "-t: the separator is empty (give one, as in -t ,)");
    return true;
}

static int run(void *values, const struct operands *operands, GError **error)
{
    struct report_options *chosen = values;
    const bool ibs = chosen->memory || chosen->branches || chosen->fetches;

    if (!check_combination(chosen, ibs, error) ||
        !key_list_parse(&chosen->keys, chosen->sort ? chosen->sort : KEYS_USUAL, error) ||
        !parse_call_graph(chosen, error))
        return STATUS_BAD_INPUT;
    return view_run(ibs ? &ibs_view : &report_view, &chosen->view, chosen, operands, error);
}

const struct command report_command = {
    .name = "report",
    .summary = "show a recording as tables and call trees",
    .usage = "[FILE] [OPTION...]\n[FILE] --mem|--branches|--fetch [OPTION...]",
    .description = "Each event gets a table. Shares are of the events that pass the filters, with "
                   "each sample weighted by its period.",
    .groups = (const struct option_group[]){{"Tables", options, 0},
                                            {"IBS views", ibs_options, 0},
                                            VIEW_GROUPS(struct report_options),
                                            TERMINAL_GROUP(struct report_options),
                                            {}},
    .defaults = &(const struct report_options){.children = true, .tree_percent = 0.5},
    .size = sizeof(struct report_options),
    .run = run,
};
