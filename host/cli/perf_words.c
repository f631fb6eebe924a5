/* They are looked up only after parsing has failed, so none can hide an option of bareperf's. */
#include "host/cli/perf_words.h"

#include <glib.h>

#define MEASURING "stat record top"

/* Lists are parted by blanks. */
struct row {
    const char *commands;
    const char *spellings;
    const char *advice;
};

static const struct row commands[] = {
    {"mem c2c", nullptr, "use record -e ibs_op//, and then report --mem"},
    {"evlist buildid-list", nullptr, "info shows a recording's events and images"},
    {"kvm", nullptr, "stat, record and top measure a guest with --vm"},
    {"data", nullptr, "export writes other formats"},
    {"archive buildid-cache", nullptr, "a recording holds its own symbols"},
    {"flamegraph timechart", nullptr, "use export --format html"},
};

static const struct row options[] = {
    {MEASURING, "--all-user", "write :u after each event"},
    {MEASURING, "--all-kernel", "write :k after each event"},
    {MEASURING, "-G --cgroup -u --uid", "choose tasks with -p or -t"},
    {"stat record", "-D --delay", "begin later with --from SYMBOL or --from-output TEXT"},
    {"record top", "--mmap-pages", "give -m, which takes pages too"},
    {"record top", "-b --branch-any -j --branch-filter",
     "there are no branch records: use record -e ibs_op//, and then report --branches"},
    {"stat", "-M --metrics --metric-only --topdown",
     "a ratio is shown wherever both of its events are counted; -d adds more"},
    {"stat", "--per-core --per-die --per-socket --per-node", "use --per-cpu"},
    {"stat", "--interval-count", "end the run with --duration"},
    {"stat", "--no-big-num", "-x and --json print plain numbers"},
    {"stat", "--log-fd", "give -o FILE, or -o - for standard output"},
    {"stat", "-n --null", "-e task-clock takes no counter"},
    {"stat", "-g --group", "put the events in braces"},
    {"record", "--group", "put the events in braces"},
    {"record", "-z --compression-level", "a recording is compact as it is"},
    {"record", "-s --stat", "stat --per-thread counts each thread"},
    {"record", "--switch-events", "-e cs -c 1 samples every switch"},
    {"record", "-S --snapshot --switch-output", "use --overwrite, or pull"},
    {"top", "-g --call-graph --children", "for call chains use record -g, and then report"},
    {"top", "-K --hide_kernel_symbols", "write :u after each event"},
    {"top", "-U --hide_user_symbols", "write :k after each event"},
    {"report", "--tui --gtk", "export --format html gives a page to explore"},
    {"report", "-G --inverted", "use -g caller"},
    {"report", "-F --fields", "choose columns with --sort, -n and --show-total-period"},
    {"report", "-D --dump-raw-trace", "use script -D"},
    {"report", "--mem-mode", "use --mem"},
    {"report script", "--header-only", "use info"},
    {"report script annotate diff", "--kallsyms --symfs", "give the file or folder with --image"},
};

static bool lists(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, " ", -1);

    return g_strv_contains((const char *const *)words, word);
}

const char *perf_command_advice(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (lists(commands[i].commands, name))
            return commands[i].advice;
    }
    return nullptr;
}

const char *perf_option_advice(const char *command, const char *spelling)
{
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (lists(options[i].commands, command) && lists(options[i].spellings, spelling))
            return options[i].advice;
    }
    return nullptr;
}
