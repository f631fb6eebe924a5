/* bareperf stat: counts events. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/cli/command.h"
#include "host/machine/interrupt.h"
#include "host/recording/writer.h"
#include "host/session/decoding.h"
#include "host/session/feed.h"
#include "host/session/inputs.h"
#include "host/session/notes.h"
#include "host/stat/ledger.h"
#include "host/stat/print.h"
#include "host/stat/regions.h"

constexpr double MILLISECOND = 1e-3;
constexpr double LIVE_FLUSH = 0.1;
/* What a crash can cost. An emulated machine's time is slow, and its link is free. */
constexpr double MACHINE_FLUSH = 0.02;

#define DATA_CACHES "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses"
#define CODE_CACHE_AND_TLBS                                                                   \
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-" \
    "misses"
#define PREFETCHES "L1-dcache-prefetches,L1-dcache-prefetch-misses"

/* What each further -d comes to, as in perf. */
static const char *const details[] = {
    nullptr,
    DATA_CACHES,
    DATA_CACHES "," CODE_CACHE_AND_TLBS,
    DATA_CACHES "," CODE_CACHE_AND_TLBS "," PREFETCHES,
};

struct stat_options {
    struct measure_options measure;
    unsigned detail;
    bool scale;
    uint64_t repeats;
    uint64_t interval;
    bool summary;
    bool per_cpu;
    const char *output;
    bool append;
    const char *separator;
    bool json;
};

#define ROW(name, letter, kind, field, ...) \
    OPTION(name, letter, kind, struct stat_options, field, __VA_ARGS__)

static const struct option_spec counting_options[] = {
    ROW("detailed", 'd', OPTION_LEVEL, detail, nullptr,
        "add the L1 data and last-level caches; twice, the L1 code cache and the TLBs too; thrice, "
        "prefetches"),
    ROW("inherit", 0, OPTION_SET, measure.inherit, nullptr,
        "count children and new threads too (default)"),
    ROW("no-inherit", 'i', OPTION_CLEAR, measure.inherit, nullptr, "leave them out"),
    ROW("scale", 'l', OPTION_SET, scale, nullptr,
        "scale up events that took turns on a counter (default)"),
    ROW("no-scale", 0, OPTION_CLEAR, scale, nullptr, "show what they counted in their turns"),
    ROW("repeat", 'r', OPTION_NUMBER, repeats, "N", "run N times, and show mean and spread",
        .minimum = 1),
    ROW("count", 'c', OPTION_NUMBER, measure.period, "PERIOD", "accepted; it changes no count"),
    RING_SIZE_OPTION(struct stat_options, measure.ring_size,
                     "each CPU's ring, which carries region marks"),
    {},
};

static const struct option_spec output_options[] = {
    ROW("interval-print", 'I', OPTION_NUMBER, interval, "MS",
        "show the counts of every MS milliseconds of the target's time", .minimum = 1),
    ROW("summary", 0, OPTION_SET, summary, nullptr, "after the intervals, show the totals"),
    ROW("per-thread", 0, OPTION_SET, measure.per_thread, nullptr, "show each thread apart"),
    ROW("per-cpu", 0, OPTION_SET, per_cpu, nullptr, "show each CPU apart"),
    ROW("no-aggr", 'A', OPTION_SET, per_cpu, nullptr, nullptr),
    ROW("output", 'o', OPTION_TEXT, output, "FILE",
        "write here, not to standard error; - is standard output"),
    ROW("append", 0, OPTION_SET, append, nullptr, "add to that file"),
    ROW("field-separator", 'x', OPTION_TEXT, separator, "SEP",
        "columns: value, unit, event, running time, percent running"),
    ROW("json", 'j', OPTION_SET, json, nullptr, "one JSON object for each count"),
    ROW("json-output", 0, OPTION_SET, json, nullptr, nullptr),
    OPTION_OF_PERF("big-num", 'B'),
    {},
};

static const struct option_group groups[] = {
    {"Counting", counting_options, 0},
    {"Output", output_options, 0},
    MEASURE_OPTION_GROUPS(offsetof(struct stat_options, measure)),
    {},
};

struct counting {
    const struct stat_options *options;
    enum scope scope;
    struct stat_printer printer;
    struct results *results; /* over all runs; nullptr until one has begun */

    /* Of the run that is under way. */
    const struct run *run;
    struct ledger *ledger;
    struct regions *regions;
};

static void print_interval(struct counting *counting, bool last)
{
    struct results *results = results_new(counting->run, counting->options->scale);
    const uint64_t end = ledger_report_interval(counting->ledger, counting->scope, last, results);

    stat_print_interval(&counting->printer, results, end);
    results_free(results);
}

static void take_record(void *context, const struct record *record, const char *comm,
                        const struct place *place)
{
    struct counting *counting = context;

    if (ledger_interval_is_due(counting->ledger, record))
        print_interval(counting, false);
    ledger_take(counting->ledger, record, comm);
    regions_take(counting->regions, record);
    note_fault(nullptr, record, comm, place);
}

/* Only once measuring has begun, so that a mistyped command leaves an earlier file alone. */
static bool open_output(struct counting *counting, GError **error)
{
    const char *const path = counting->options->output;

    if (!path || strcmp(path, "-") == 0) {
        counting->printer.file = path ? stdout : stderr;
        return true;
    }

    const int file = path_open_output(path, counting->options->append ? O_APPEND : O_TRUNC);

    counting->printer.file = file < 0 ? nullptr : fdopen(file, "w");
    return counting->printer.file || refuse(error, "cannot write %s: %s", path, g_strerror(errno));
}

static bool close_output(const struct counting *counting, GError **error)
{
    FILE *file = counting->printer.file;

    if (file == stdout || file == stderr)
        return true;

    const bool failed = ferror(file);

    return (fclose(file) == 0 && !failed) ||
           refuse(error, "cannot write %s: %s", counting->options->output, g_strerror(errno));
}

static void print_totals(struct counting *counting)
{
    if (!counting->options->interval || counting->options->summary)
        stat_print_totals(&counting->printer, counting->results);
    g_clear_pointer(&counting->results, results_free);
}

static bool begin_run(void *context, const struct run *run, struct sink *sink, GError **error)
{
    struct counting *counting = context;

    if (!counting->results && !open_output(counting, error))
        return false;
    /* Without -r, a further run is that of another machine. */
    if (counting->results && counting->options->repeats == 1)
        print_totals(counting);
    if (!counting->results)
        counting->results = results_new(run, counting->options->scale);
    counting->run = run;
    counting->ledger = ledger_new(run);
    counting->regions = regions_new(run->event_count);
    *sink = (struct sink){counting, .record = take_record};
    return true;
}

static void warn_of_gaps(const struct counting *counting, const struct totals *totals)
{
    const struct loss_record *lost = &totals->lost;
    const uint64_t unended = regions_unended(counting->regions);

    if (lost->other_records || lost->blocks)
        warning("a ring was full, so some regions or threads are missing; the totals are whole "
                "(raise -m)");
    else if (unended)
        warning("%" PRIu64 " regions were begun and never ended, and are left out", unended);
    /* From outside, the counts are read to the end whatever becomes of the guest. */
    if (counting->run->outcome && !(counting->run->origin == RUN_OUTSIDE && totals->counted))
        warning("the counts are those of the last reading before the target was lost");
}

static bool end_run(void *context, struct stream *stream, GError **error)
{
    struct counting *counting = context;

    (void)error;
    if (counting->options->interval)
        print_interval(counting, true);
    ledger_report(counting->ledger, counting->scope, counting->results);
    regions_report(counting->regions, counting->run, counting->results);
    warn_of_gaps(counting, stream_totals(stream));
    ledger_free(counting->ledger);
    regions_free(counting->regions);
    return true;
}

static bool check_options(const struct stat_options *options, char **command, GError **error)
{
    if (options->json && options->separator)
        return refuse(error, "--json and -x conflict (choose one layout)");
    if (options->separator && !*options->separator)
        return refuse(error, "-x needs a separator, as in -x,");
    if (options->per_cpu && options->measure.per_thread)
        return refuse(error, "--per-cpu and --per-thread conflict (choose one)");
    if (options->repeats > 1 && options->interval)
        return refuse(error, "-r and -I conflict (intervals are those of one run)");
    if (options->repeats > 1 && !command && !(options->measure.duration > 0))
        return refuse(error, "-r needs a run that ends (give a program, or --duration)");
    return !options->output ||
           (recording_check_path(options->output, error) &&
            measure_spares_inputs(&options->measure, command, options->output, error));
}

static int count(struct stat_options *options, char **command, struct counting *counting,
                 GError **error)
{
    struct decoding decoding = {counting, begin_run, .end = end_run};
    const struct run_sink sink = decoding_sink(&decoding);
    int status = STATUS_OK;

    /* Each run is to read the same. At a terminal that is up to the one who types. */
    if (options->repeats > 1 && !isatty(STDIN_FILENO) &&
        !feed_open_copy(&options->measure.input_copy, error))
        return STATUS_BAD_INPUT;
    for (uint64_t n = 0; n < options->repeats && !*error && !interrupt_signal(); n++) {
        const int latest = source_run(&options->measure, command, &sink, error);

        status = latest ? latest : status;
        options->measure.repeated = true;
    }
    return status;
}

static int run_stat(void *values, const struct operands *operands, GError **error)
{
    struct stat_options *options = values;
    struct measure_options *measure = &options->measure;
    char **command = measure_command(operands);
    g_autofree char *subject = measure_options_subject(measure, command);
    const char *const separator = g_strcmp0(options->separator, "\\t") ? options->separator : "\t";
    struct counting counting = {
        .options = options,
        .scope = measure->per_thread ? SCOPE_THREAD
                 : options->per_cpu  ? SCOPE_CPU
                                     : SCOPE_ALL,
        .printer = {nullptr, separator, options->json, subject, options->repeats > 1},
    };

    if (!check_options(options, command, error))
        return STATUS_BAD_INPUT;
    measure->more_events = details[MIN(options->detail, G_N_ELEMENTS(details) - 1)];
    measure->interval = (double)options->interval * MILLISECOND;
    if (!measure->target.link)
        measure->flush = MACHINE_FLUSH;
    else if (options->interval)
        measure->flush = LIVE_FLUSH;

    const int status = count(options, command, &counting, error);

    if (!counting.results)
        return status;
    print_totals(&counting);
    close_output(&counting, *error ? nullptr : error);
    return status;
}

const struct command stat_command = {
    .name = "stat",
    .summary = "count events in a program or a running target",
    .usage = MEASURE_USAGE,
    .description =
        "With no -e it counts task-clock, context-switches, cpu-migrations, page-faults, "
        "cycles, instructions, cache-references and cache-misses; under --vm, branches and "
        "branch-misses in place of what only a kernel can count. More events than "
        "counters take turns, and show the share of the time that they ran. Regions "
        "that the code has marked are shown apart, less the cost of the marks.",
    .operands = OPERANDS_COMMAND,
    .groups = groups,
    .defaults = &(const struct stat_options){.measure = {.counting = true, .inherit = true},
                                             .scale = true,
                                             .repeats = 1},
    .size = sizeof(struct stat_options),
    .run = run_stat,
};
