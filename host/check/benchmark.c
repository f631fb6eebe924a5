/* A benchmark's options: those of a measurement that keep it repeatable, and its limits. */
#include "host/check/benchmark.h"

#include "host/base/error.h"
#include "host/base/text.h"
#include "host/check/settings.h"
#include "host/events/parse.h"

#define DEFAULT_TIMEOUT 600
#define ROW(name, letter, kind, field, ...) \
    OPTION(name, letter, kind, struct benchmark_options, field, __VA_ARGS__)
#define STRETCH(name, kind, field, ...) ROW(name, 0, kind, measure.outside.field, __VA_ARGS__)
#define MACHINE(name, kind, field, ...) ROW(name, 0, kind, measure.target.field, __VA_ARGS__)

const struct option_spec benchmark_gate_table[] = {
    ROW("event", 'e', OPTION_TEXTS, measure.events, "EVENTS",
        "events, with commas (default: the baseline's, or instructions and cycles)"),
    ROW("limit", 'l', OPTION_TEXTS, limits, "[EVENT[@NAME]=]PERCENT%",
        "how much an event may grow: in all, or in a region or a function with what it calls. "
        "With no EVENT, every exact one (default 0%); repeatable"),
    {},
};

const struct option_spec benchmark_stretch_table[] = {
    STRETCH("vm", OPTION_SET, vm, nullptr,
            "count the kernel that COMMAND runs in QEMU. One of the next four must prove that it "
            "finished"),
    STRETCH("inside", OPTION_TEXTS, inside, "SYMBOL",
            "count only calls of this function, which must all return"),
    STRETCH("until", OPTION_TEXTS, until, "SYMBOL", "end at this function, which must be reached"),
    STRETCH("until-output", OPTION_TEXTS, until_output, "TEXT",
            "end at this text, which the guest must print"),
    STRETCH("success-status", OPTION_NUMBERS, success_statuses, "N",
            "the status that COMMAND must exit with", .maximum = UINT8_MAX),
    STRETCH("fail-output", OPTION_TEXTS, fail_output, "TEXT", "fail if the guest prints this"),
    STRETCH("from", OPTION_TEXT, from, "SYMBOL", "count from this function on"),
    STRETCH("from-output", OPTION_TEXT, from_output, "TEXT", "count from this text on"),
    STRETCH("input", OPTION_TEXT, input, "FILE", "with --vm: what to type into the serial port"),
    STRETCH(
        "sampling", OPTION_TEXTS, sampling, "EVENTS",
        "have a PROGRAM's kernel sample these meanwhile, with chains, to count what that costs"),
    ROW("stdin", 0, OPTION_TEXT, input, "FILE",
        "the standard input of each run (default: bareperf's, unless a terminal)"),
    ROW("image", 0, OPTION_TEXTS, measure.images, "FILE[@ADDRESS]", IMAGE_HELP),
    {},
};

const struct option_spec benchmark_machine_table[] = {
    MACHINE("smp", OPTION_NUMBER, machine.cpus, "N", "CPUs for a PROGRAM (default 1)", .minimum = 1,
            .maximum = BOARD_MAX_CPUS),
    MACHINE("memory", OPTION_SIZE, machine.memory, "SIZE", "RAM for a PROGRAM",
            .minimum = MACHINE_MEMORY_MIN, .maximum = MACHINE_MEMORY_MAX),
    MACHINE("cpu-model", OPTION_TEXT, machine.cpu_model, "NAME|FILE",
            "the CPU to imitate (default " VPMU_DEFAULT_MODEL ")"),
    MACHINE("model-set", OPTION_TEXTS, machine.overrides, "KEY=VALUE", "change its geometry"),
    MACHINE("accel", OPTION_CHOICE, machine.accelerator, "tcg", nullptr),
    MACHINE("qemu", OPTION_TEXT, machine.qemu, "PATH", "the QEMU to count in"),
    MACHINE("timeout", OPTION_SECONDS, timeout, "SECONDS",
            "a run that takes longer has hung (default " G_STRINGIFY(DEFAULT_TIMEOUT) ")"),
    {},
};

const struct option_group benchmark_groups[] = {BENCHMARK_OPTION_GROUPS(0), {}};

struct benchmark *benchmark_new(const char *name, GError **error)
{
    g_autofree char *printable = g_strstrip(text_printable(name, -1));

    if (!*name || !g_str_equal(name, printable)) {
        (void)refuse(error, "'%s' cannot name a benchmark (use printable text)", name);
        return nullptr;
    }

    struct benchmark *benchmark = g_new0(struct benchmark, 1);

    benchmark->name = g_steal_pointer(&printable);
    benchmark->limits = limits_new();
    return benchmark;
}

void benchmark_free(struct benchmark *benchmark)
{
    options_clear(benchmark_groups, &benchmark->options, &(struct operands){});
    g_array_unref(benchmark->limits);
    g_strfreev(benchmark->command);
    g_free(benchmark->name);
    g_free(benchmark);
}

bool benchmark_prepare(struct benchmark *benchmark, GError **error)
{
    struct measure_options *measure = &benchmark->options.measure;
    const struct outside_options *outside = &measure->outside;
    const GPtrArray *limits = benchmark->options.limits;

    if (outside->vm && !outside->inside && !outside->until && !outside->until_output &&
        !outside->success_statuses)
        return refuse(error,
                      "a run under --vm must prove that it finished, or an early crash would "
                      "pass (give --until, --inside, --until-output or --success-status)");
    for (guint i = 0; limits && i < limits->len; i++) {
        if (!limits_add(benchmark->limits, limits->pdata[i], error))
            return false;
    }
    if (!(measure->target.timeout > 0))
        measure->target.timeout = DEFAULT_TIMEOUT;
    return true;
}

void texts_extend(GPtrArray **list, GPtrArray *more)
{
    if (!more)
        return;
    if (!*list)
        *list = g_ptr_array_new();
    g_ptr_array_extend(*list, more, nullptr, nullptr);
}

/* What asks for the event of that name: the name, unless `before` had it from a name= term. */
static const char *definition_of(const struct figures *before, const char *name)
{
    const char *const definition = before ? figures_setting_for(before, SETTING_EVENT, name) : "";

    return *definition ? definition : name;
}

static bool has_event(const GPtrArray *texts, const char *name)
{
    __attribute__((cleanup(events_clear))) struct event_list list = events_outline(texts);

    return events_find(&list, name) < list.count;
}

static GPtrArray *usual_events(const struct figures *before)
{
    GPtrArray *events = before ? figures_list(before, FIGURE_TOTAL, nullptr) : g_ptr_array_new();

    for (guint i = 0; i < events->len; i++) {
        const struct counted *total = events->pdata[i];

        events->pdata[i] = (void *)definition_of(before, total->key.event);
    }
    if (events->len == 0)
        g_ptr_array_add(events, "instructions,cycles");
    return events;
}

void benchmark_choose_events(struct benchmark *benchmark, const struct figures *before)
{
    GPtrArray **events = &benchmark->options.measure.events;
    g_autoptr(GPtrArray) limited = limits_events(benchmark->limits);

    if (!*events)
        *events = usual_events(before);
    for (guint i = 0; i < limited->len; i++) {
        if (!has_event(*events, limited->pdata[i]))
            g_ptr_array_add(*events, (void *)definition_of(before, limited->pdata[i]));
    }
}
