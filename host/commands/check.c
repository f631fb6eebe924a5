/* bareperf check: fails a change that costs more than a baseline allows. */
#include <stdio.h>
#include <string.h>

#include "host/base/text.h"
#include "host/check/claims.h"
#include "host/check/gate.h"
#include "host/check/input.h"
#include "host/check/report.h"
#include "host/cli/command.h"
#include "host/recording/writer.h"

#define DEFAULT_NAME "main"
#define STANDARD_OUTPUT "-"

enum {
    JOBS_MAX = 256
};

struct check_options {
    const char *baseline;
    bool update;
    const char *name;
    const char *suite;
    GPtrArray *only;
    const char *shard;
    uint64_t jobs;
    bool json;
    const char *junit;
    const char *markdown;
    struct benchmark_options benchmark;
};

#define ROW(name, letter, kind, field, ...) \
    OPTION(name, letter, kind, struct check_options, field, __VA_ARGS__)

static const struct option_spec baseline_options[] = {
    ROW("baseline", 'b', OPTION_TEXT, baseline, "FILE", "the counts to compare with"),
    ROW("update", 'u', OPTION_SET, update, nullptr, "measure twice, and write that file"),
    ROW("name", 0, OPTION_TEXT, name, "NAME",
        "what the benchmark is called there (default " DEFAULT_NAME ")"),
    {},
};

static const struct option_spec suite_options[] = {
    ROW("suite", 's', OPTION_TEXT, suite, "FILE", "run the benchmarks that this file lists"),
    ROW("jobs", 'j', OPTION_NUMBER, jobs, "N", "so many at once (default 1)", .minimum = 1,
        .maximum = JOBS_MAX),
    ROW("shard", 0, OPTION_TEXT, shard, "I/N", "only the share of job I of N, from 1"),
    ROW("only", 0, OPTION_TEXTS, only, "PATTERN", "only those with such a name; repeatable"),
    {},
};

static const struct option_spec output_options[] = {
    ROW("json", 0, OPTION_SET, json, nullptr, "print JSON in place of the table"),
    ROW("junit", 0, OPTION_TEXT, junit, "FILE", "also write JUnit's XML; - is standard output"),
    ROW("markdown", 0, OPTION_TEXT, markdown, "FILE",
        "also write Markdown, for a pull request or a job's summary"),
    {},
};

static const struct option_group groups[] = {
    {"The baseline", baseline_options, 0},
    {"A suite", suite_options, 0},
    {"Output", output_options, 0},
    BENCHMARK_OPTION_GROUPS(offsetof(struct check_options, benchmark)),
    {},
};

static int count_printed(const struct check_options *options)
{
    return options->json + (g_strcmp0(options->junit, STANDARD_OUTPUT) == 0) +
           (g_strcmp0(options->markdown, STANDARD_OUTPUT) == 0);
}

static const char *report_file(const char *path)
{
    return g_strcmp0(path, STANDARD_OUTPUT) == 0 ? nullptr : path;
}

static bool check_report_path(const char *path, GError **error)
{
    return !report_file(path) || recording_check_path(path, error);
}

static bool check_files(const struct check_options *options, const struct benchmark *benchmark,
                        GError **error)
{
    const struct claim claims[] = {
        {"--junit", report_file(options->junit), true},
        {"--markdown", report_file(options->markdown), true},
        {"the baseline", options->baseline, options->update},
        {"the suite", options->suite},
        {},
    };

    return claims_check(claims, error) && claims_check_benchmark(claims, benchmark, error);
}

static bool check_usage(const struct check_options *options, char **command, GError **error)
{
    if (!options->baseline)
        return refuse(error, "check needs --baseline FILE (--update makes that file)");
    if (!command && !options->suite)
        return refuse(error, "nothing to check (give -- PROGRAM, --vm -- COMMAND or --suite FILE)");
    if (options->suite && (command || options->name))
        return refuse(error, "--suite and %s conflict (the suite names what runs)",
                      command ? command[0] : "--name");
    if (!options->suite && (options->only || options->shard))
        return refuse(error, "%s needs --suite", options->only ? "--only" : "--shard");
    if (count_printed(options) > 1)
        return refuse(error, "only one report can go to standard output (give the other a file)");
    return check_report_path(options->junit, error) && check_report_path(options->markdown, error);
}

static struct suite *open_suite(struct check_options *options, char **command, GError **error)
{
    if (options->suite)
        return suite_load(options->suite, &options->benchmark, error);

    struct suite *suite = suite_of_one(options->name ? options->name : DEFAULT_NAME, command,
                                       &options->benchmark, error);

    if (suite)
        check_input_inherit(suite->benchmarks->pdata[0]);
    return suite;
}

static bool narrow_suite(struct suite *suite, const struct check_options *options, GError **error)
{
    return (!options->only || suite_choose(suite, options->only, error)) &&
           (!options->shard || suite_shard(suite, options->shard, error));
}

/* So that no report of an earlier run is left to stand for this one. */
static void replace_with_error(GPtrArray *verdicts, GError *error)
{
    struct verdict *verdict = verdict_new("check");

    verdict_withhold(verdict, error);
    g_ptr_array_set_size(verdicts, 0);
    g_ptr_array_add(verdicts, verdict);
}

static int print_errors(const GPtrArray *verdicts, bool named)
{
    int status = STATUS_OK;

    for (guint i = 0; i < verdicts->len; i++) {
        const struct verdict *verdict = verdicts->pdata[i];

        status = MAX(status, (int)verdict_status(verdict));
        if (!verdict->error)
            continue;
        if (verdict->log && *verdict->log)
            note("%s printed:\n%s", verdict->name, g_strchomp(verdict->log));
        note("%s%s%s", named ? verdict->name : "", named ? ": " : "", verdict->error->message);
    }
    return status;
}

static bool write_report(check_report_fn *report, const char *path, const GPtrArray *verdicts,
                         GError **error)
{
    struct output *output = path ? output_open(path, nullptr, error) : nullptr;

    if (!output)
        return !path;
    report(output, verdicts);
    return output_close(output, error);
}

static bool write_reports(const struct check_options *options, const GPtrArray *verdicts,
                          GError **error)
{
    return write_report(check_report_junit, options->junit, verdicts, error) &&
           write_report(check_report_markdown, options->markdown, verdicts, error) &&
           write_report(options->json ? check_report_json : check_report_table,
                        options->json || !count_printed(options) ? STANDARD_OUTPUT : nullptr,
                        verdicts, error);
}

/* Takes `failure`, which says why there is no `suite`. */
static int judge(const struct check_options *options, struct suite *suite, GError *failure,
                 GError **error)
{
    g_autoptr(GPtrArray) verdicts = g_ptr_array_new_with_free_func((GDestroyNotify)verdict_free);
    const enum job_output shown = count_printed(options) ? JOB_OUTPUT_AS_ERRORS : JOB_OUTPUT_SHOWN;
    struct gate gate = {
        .path = options->baseline,
        .suite = suite,
        .whole = options->suite && !options->only && !options->shard,
        .plan = {options->jobs, .output = options->suite ? JOB_OUTPUT_KEPT : shown},
        .verdicts = verdicts,
    };
    const bool judged = suite && narrow_suite(suite, options, &failure) &&
                        (options->update ? gate_update : gate_check)(&gate, &failure);

    if (!judged)
        replace_with_error(verdicts, failure);

    const int status = print_errors(verdicts, judged && options->suite);

    write_reports(options, verdicts, error);
    if (options->update && judged)
        note(status == STATUS_OK ? "wrote %s" : "%s is left as it was", options->baseline);
    g_clear_pointer(&gate.baseline, g_tree_unref);
    return status;
}

static int run_check(void *values, const struct operands *operands, GError **error)
{
    struct check_options *options = values;
    char **command = measure_command(operands);
    g_autoptr(GError) failure = nullptr;
    /* Even a benchmark that is refused gets its reports, so its files are looked at first. */
    struct benchmark given = {.command = command, .options = options->benchmark};

    check_input_inherit(&given);
    if (!check_usage(options, command, error) || !check_files(options, &given, error))
        return STATUS_BAD_INPUT;

    g_autoptr(Suite) suite = open_suite(options, command, &failure);

    for (guint i = 0; options->suite && suite && i < suite->benchmarks->len; i++) {
        if (!check_files(options, suite->benchmarks->pdata[i], error))
            return STATUS_BAD_INPUT;
    }
    return judge(options, suite, g_steal_pointer(&failure), error);
}

const struct command check_command = {
    .name = "check",
    .summary = "fail a change that costs more than a baseline allows",
    .usage = "--baseline FILE [OPTION...] -- PROGRAM [ARG...]\n"
             "--baseline FILE [OPTION...] --vm -- COMMAND...\n"
             "--baseline FILE [OPTION...] --suite FILE",
    .description =
        "Counts every instruction on the virtual PMU, from outside, and compares with a baseline. "
        "Counts repeat exactly on any host, and a failure names the functions that grew. Exact "
        "events gate; modelled ones are shown, unless a limit names them.\n\n"
        "  bareperf check --baseline sort.baseline --update -- ./sort\n"
        "  bareperf check --baseline sort.baseline --limit instructions=0.5% -- ./sort\n\n"
        "A suite has a [NAME] for each benchmark, with 'command = ...' and any options from 'What "
        "gates' on, as in 'limit = 1%'.\n\n"
        "The status is 1 if a limit was passed, 2 if counts cannot be compared, and 3 if the "
        "workload crashed, hung or failed.",
    .operands = OPERANDS_COMMAND,
    .groups = groups,
    .defaults = &(const struct check_options){.jobs = 1},
    .size = sizeof(struct check_options),
    .run = run_check,
};
