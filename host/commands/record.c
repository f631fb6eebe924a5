/* bareperf record: samples a run into a file. */
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/cli/command.h"
#include "host/session/recorder.h"

struct record_options {
    struct measure_options measure;
    const char *output;
    const char *call_graph; /* perf's other spelling of -g */
    bool addresses;
    bool quiet;
};

#define ROW(name, letter, kind, field, ...) \
    OPTION(name, letter, kind, struct record_options, field, __VA_ARGS__)

static const struct option_spec record_options[] = {
    ROW("output", 'o', OPTION_TEXT, output, "FILE",
        "where to write (default " RECORDING_DEFAULT_PATH "); an earlier one becomes FILE.old",
        .incidental = true),
    ROW("chains", 'g', OPTION_SET, measure.chains, nullptr, "record each sample's call chain"),
    ROW("call-graph", 0, OPTION_TEXT, call_graph, "fp|dwarf|lbr",
        "the same as -g, whichever is named"),
    ROW("data", 'd', OPTION_SET, addresses, nullptr,
        "say so if no event gives data addresses; they are always kept"),
    ROW("exact", 0, OPTION_SET, measure.outside.exact, nullptr,
        "count every instruction by its address and call chain, with no sampling"),
    ROW("inherit", 0, OPTION_SET, measure.inherit, nullptr,
        "measure children and new threads too (default)"),
    ROW("no-inherit", 'i', OPTION_CLEAR, measure.inherit, nullptr, "leave them out"),
    ROW("overwrite", 0, OPTION_SET, measure.overwrite, nullptr,
        "keep only the last ring-full of samples, as a flight recorder"),
    ROW("quiet", 'q', OPTION_SET, quiet, nullptr, "show no progress and no summary"),
    OPTION_OF_PERF("no-buildid-cache", 'N'),
    OPTION_OF_PERF("period", 'P'),
    OPTION_OF_PERF("raw-samples", 'R'),
    OPTION_OF_PERF("sample-cpu", 0),
    OPTION_OF_PERF("timestamp", 'T'),
    OPTION_OF_PERF("weight", 'W'),
    {},
};

static const struct option_group groups[] = {
    {"Recording", record_options, 0},
    {"Sampling", sampling_option_table, offsetof(struct record_options, measure)},
    MEASURE_OPTION_GROUPS(offsetof(struct record_options, measure)),
    {},
};

/* perf's dwarf may name how much stack to copy. None is copied here. */
static bool take_call_graph(struct record_options *options, GError **error)
{
    const char *const method = options->call_graph;

    if (!method)
        return true;
    if (!g_regex_match_simple("^(fp|lbr|dwarf(,[0-9]+)?)$", method, 0, 0))
        return refuse(
            error,
            "--call-graph: '%s' is not fp, dwarf or lbr (give -g, which records whole chains)",
            method);
    if (!g_str_equal(method, "fp") && !outside_is_chosen(&options->measure.outside))
        note("the target walks frame pointers, as with -g (bareperf cc keeps them; --vm and "
             "--exact need none)");
    options->measure.chains = true;
    return true;
}

static int run_record(void *values, const struct operands *operands, GError **error)
{
    struct record_options *options = values;
    char **command = measure_command(operands);
    struct recorder recorder = {options->output, operands->line->str, options->quiet,
                                options->addresses};
    const struct run_sink sink = recorder_sink(&recorder);

    options->measure.chains |= options->measure.outside.exact;
    options->measure.keeps_output = path_descriptor(options->output) == STDOUT_FILENO;
    if (!take_call_graph(options, error) ||
        !recorder_check_path(options->output, &options->measure, command, error))
        return STATUS_BAD_INPUT;
    return source_run(&options->measure, command, &sink, error);
}

const struct command record_command = {
    .name = "record",
    .summary = "sample a program or a running target into a file",
    .usage = MEASURE_USAGE,
    .description =
        "With no -e it samples cycles 4000 times a second; or cpu-clock, under --vm and where the "
        "CPU has no counters. Ctrl-C ends it and keeps the samples. bareperf report reads them.",
    .operands = OPERANDS_COMMAND,
    .groups = groups,
    .defaults =
        &(const struct record_options){.measure.inherit = true, .output = RECORDING_DEFAULT_PATH},
    .size = sizeof(struct record_options),
    .run = run_record,
};
