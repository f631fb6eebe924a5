/* bareperf record: samples a run into a file. */
#include <string.h>

#include "host/base/error.h"
#include "host/cli/command.h"
#include "host/session/recorder.h"

enum {
    CALL_GRAPH_UNSAID = -1
};

struct record_options {
    struct measure_options measure;
    const char *output;
    int call_graph; /* perf's other spelling of -g */
    bool quiet;
};

#define ROW(name, letter, kind, field, ...) \
    OPTION(name, letter, kind, struct record_options, field, __VA_ARGS__)

static const struct option_spec record_options[] = {
    ROW("output", 'o', OPTION_TEXT, output, "FILE",
        "where to write (default " RECORDING_DEFAULT_PATH "); an earlier one becomes FILE.old",
        .incidental = true),
    ROW("chains", 'g', OPTION_SET, measure.chains, NULL, "record each sample's call chain"),
    ROW("call-graph", 0, OPTION_CHOICE, call_graph, "fp", NULL),
    ROW("exact", 0, OPTION_SET, measure.outside.exact, NULL,
        "count every instruction by its address and call chain, with no sampling"),
    ROW("inherit", 0, OPTION_SET, measure.inherit, NULL,
        "measure children and new threads too (default)"),
    ROW("no-inherit", 'i', OPTION_CLEAR, measure.inherit, NULL, "leave them out"),
    ROW("overwrite", 0, OPTION_SET, measure.overwrite, NULL,
        "keep only the last ring-full of samples, as a flight recorder"),
    ROW("quiet", 'q', OPTION_SET, quiet, NULL, "show no progress and no summary"),
    {0},
};

static const struct option_group groups[] = {
    {"Recording", record_options, 0},
    {"Sampling", sampling_option_table, offsetof(struct record_options, measure)},
    MEASURE_OPTION_GROUPS(offsetof(struct record_options, measure)),
    {0},
};

static int run_record(void *values, const struct operands *operands, GError **error)
{
    struct record_options *options = values;
    struct recorder recorder = {options->output, operands->line->str, options->quiet};
    const struct run_sink sink = recorder_sink(&recorder);

    options->measure.chains |=
        options->call_graph != CALL_GRAPH_UNSAID || options->measure.outside.exact;
    options->measure.keeps_output = strcmp(options->output, "-") == 0;
    if (!recording_check_path(options->output, error))
        return STATUS_BAD_INPUT;
    return source_run(&options->measure, measure_command(operands), &sink, error);
}

const struct command record_command = {
    .name = "record",
    .summary = "sample a program or a running target into a file",
    .usage = MEASURE_USAGE,
    .description = "With no -e it samples cycles 4000 times a second, or a timer where the CPU has "
                   "no counters. Ctrl-C ends it and keeps the samples. bareperf report reads them.",
    .operands = OPERANDS_COMMAND,
    .groups = groups,
    .defaults = &(const struct record_options){.measure.inherit = true,
                                               .call_graph = CALL_GRAPH_UNSAID,
                                               .output = RECORDING_DEFAULT_PATH},
    .size = sizeof(struct record_options),
    .run = run_record,
};
