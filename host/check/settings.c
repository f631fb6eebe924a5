/* Gathers the settings of a run, and says what a difference in each means. */
#include "host/check/settings.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "host/base/error.h"
#include "host/check/input.h"
#include "host/check/tools.h"
#include "host/events/parse.h"

#define SETTING_CALLS "calls"
#define SETTING_FAULTS "faults"
#define SETTING_INPUT "stdin"
#define SETTING_STATUS "qemu-status"
#define METHOD "2"

enum weight {
    NOTED,
    NOTED_IF_KNOWN,  /* which it is not to a baseline with no SETTING_METHOD */
    SPOILS_MODELLED, /* exact counts can still be compared */
    SPOILS_ALL,      /* the guest can tell, and may run other code; or something else is counted */
};

static const struct {
    const char *name;
    enum weight weight;
    const char *cure;
} weights[] = {
    {"measured", SPOILS_ALL, "give the same options"},
    {"cpus", SPOILS_ALL, "give the same --smp"},
    {"cpu-model", SPOILS_ALL, "give the same --cpu-model"},
    {"geometry", SPOILS_MODELLED, "give the same --model-set"},
    {"model-version", SPOILS_MODELLED, "install the bareperf that made it"},
    {"arguments", NOTED},
    {"command", NOTED},
    {SETTING_INPUT, NOTED_IF_KNOWN},
    {SETTING_CALLS, NOTED},
    {"compiler", NOTED},
    {"qemu", NOTED},
    {"qemu-arguments", NOTED},
    {"bareperf", NOTED},
    {SETTING_UNREPEATABLE, NOTED},
};

/* Another checkout of the same project must give the same text. */
static void set_without_folder(struct figures *figures, const char *name, const char *value)
{
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *prefix = g_strconcat(folder, "/", nullptr);
    g_autoptr(GString) text = g_string_new(value);

    g_string_replace(text, prefix, "", 0);
    figures_set(figures, name, text->str);
}

static void set_words(struct figures *figures, const char *name, char **words)
{
    g_autoptr(GString) text = g_string_new(nullptr);

    for (; *words; words++) {
        const bool plain = **words && !strpbrk(*words, " \t\n'\"\\");
        g_autofree char *word = plain ? g_strdup(*words) : g_shell_quote(*words);

        g_string_append_printf(text, "%s%s", text->len ? " " : "", word);
    }
    set_without_folder(figures, name, text->str);
}

static void append_option(GString *text, const char *option, const char *value)
{
    if (value)
        g_string_append_printf(text, ", %s %s", option, value);
}

static void append_options(GString *text, const char *option, const GPtrArray *values)
{
    for (guint i = 0; values && i < values->len; i++)
        append_option(text, option, values->pdata[i]);
}

static void set_measured(struct figures *figures, const struct outside_options *options,
                         unsigned machines)
{
    g_autoptr(GString) text = g_string_new(options->vm ? "a guest" : "a program");

    if (machines > 1)
        g_string_printf(text, "%u guests", machines);
    append_option(text, "from", options->from);
    append_option(text, "from output", options->from_output);
    append_options(text, "inside", options->inside);
    append_options(text, "until", options->until);
    append_options(text, "until output", options->until_output);
    append_options(text, "sampling", options->sampling);
    figures_set(figures, "measured", text->str);
}

/* Where --inside is the only proof, nothing else tells of a panic between two calls. */
static void set_calls(struct figures *figures, const struct outside_options *options,
                      uint64_t calls)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, calls);

    if (options->vm && !options->until && !options->until_output && !options->success_statuses)
        figures_set(figures, SETTING_CALLS, text);
}

/* Where the status is the proof, make or a script may have given a panic's the same number. */
static void set_hidden_status(struct figures *figures, const struct outside_options *options,
                              uint8_t status)
{
    const GArray *successes = options->success_statuses;
    g_autofree char *text = g_strdup_printf("%u", status);

    if (successes && !options->until && !options->until_output &&
        !is_success_status(successes, status))
        figures_set(figures, SETTING_STATUS, text);
}

/* A run that is stopped early may not have told of all of them. */
static void set_faults(struct figures *figures, const struct outside_options *options,
                       uint64_t faults)
{
    g_autofree char *text = g_strdup_printf("%" PRIu64, faults);

    if (!options->vm && !options->until && !options->until_output)
        figures_set(figures, SETTING_FAULTS, text);
}

static void set_model(struct figures *figures, const struct machine_options *options)
{
    const struct vpmu_options pmu = machine_pmu_options(options);
    g_autoptr(VpmuCpuModel) model = vpmu_check_options(&pmu, nullptr);

    if (!model)
        return;

    g_autofree char *geometry =
        g_strdup_printf("%08lx", crc32(0, (const Bytef *)&model->geometry, sizeof model->geometry));

    figures_set(figures, "cpu-model", model->name);
    figures_set(figures, "geometry", geometry);
    figures_set(figures, "model-version", G_STRINGIFY(VPMU_MODEL_VERSION));
}

/* With a name= term, an event's name alone does not say what it is. */
static void set_definitions(struct figures *figures, const GPtrArray *texts, const struct run *run)
{
    __attribute__((cleanup(events_clear))) struct event_list list = events_outline(texts);

    for (uint32_t i = 0; i < list.count; i++) {
        if (list.definitions[i])
            figures_set_for(figures, SETTING_EVENT, run->events[i].name, list.definitions[i]);
    }
}

void settings_describe(struct figures *figures, const struct benchmark *benchmark,
                       const struct tally *tally)
{
    const struct measure_options *options = &benchmark->options.measure;
    const bool vm = options->outside.vm;
    g_autofree char *cpus = g_strdup_printf("%" PRIu32, tally->run->machine.cpus);
    g_autofree char *input = check_input_describe(benchmark);
    g_autoptr(GPtrArray) files = tally_files(tally);
    g_autofree char *compilers = tools_compilers(files);
    g_autofree char *qemu =
        tools_qemu_version(vm ? tally->account.qemu : options->target.machine.qemu);

    set_measured(figures, &options->outside, tally->account.machines);
    set_calls(figures, &options->outside, tally->account.calls);
    set_hidden_status(figures, &options->outside, tally->account.qemu_status);
    set_faults(figures, &options->outside, tally->account.news.faults);
    set_model(figures, &options->target.machine);
    set_definitions(figures, options->events, tally->run);
    figures_set(figures, "cpus", cpus);
    figures_set(figures, SETTING_INPUT, input);
    figures_set(figures, SETTING_METHOD, METHOD);
    set_words(figures, vm ? "command" : "arguments", benchmark->command + !vm);
    set_without_folder(figures, "qemu-arguments", tally->account.qemu_arguments);
    set_without_folder(figures, SETTING_UNREPEATABLE, tally->run->unrepeatable);
    figures_set(figures, SETTING_CUT_CHAINS, tally->cut_chains ? "yes" : nullptr);
    figures_set(figures, "compiler", compilers);
    figures_set(figures, "qemu", qemu);
    figures_set(figures, "bareperf", BAREPERF_VERSION);
}

static bool check_calls(const struct figures *before, const struct figures *now, GError **error)
{
    const char *const old_calls = figures_setting(before, SETTING_CALLS);
    const char *const calls = figures_setting(now, SETTING_CALLS);

    if (!*calls || g_ascii_strtoull(calls, nullptr, 10) >= g_ascii_strtoull(old_calls, nullptr, 10))
        return true;
    return lose_target(error,
                       "the guest ended after %s of the baseline's %s calls for --inside, as if it "
                       "had panicked (if fewer are meant, --update; --until proves the end itself)",
                       calls, old_calls);
}

static bool check_status(const struct figures *before, const struct figures *now, GError **error)
{
    const char *const old_status = figures_setting(before, SETTING_STATUS);
    const char *const status = figures_setting(now, SETTING_STATUS);

    if (!*old_status || g_str_equal(status, old_status))
        return true;
    return lose_target(error,
                       "QEMU itself did not end with status %s, as it did for the baseline, so the "
                       "guest may have panicked (if that is meant, --update)",
                       old_status);
}

/* A test may have a child die on purpose, so it is the number that must stay the same. */
static bool check_faults(const struct figures *before, const struct figures *now, GPtrArray *notes,
                         GError **error)
{
    const char *const old_faults = figures_setting(before, SETTING_FAULTS);
    const char *const faults = figures_setting(now, SETTING_FAULTS);

    if (!*old_faults && g_ascii_strtoull(faults, nullptr, 10) > 0)
        g_ptr_array_add(notes,
                        g_strdup_printf("%s of its tasks died of a fault, and the baseline does "
                                        "not say how many should (renew it with --update)",
                                        faults));
    if (!*old_faults || g_str_equal(faults, old_faults))
        return true;
    return lose_target(error,
                       "%s of its tasks died of a fault, against %s for the baseline, so the "
                       "counts say nothing (if that is meant, --update)",
                       faults, old_faults);
}

void settings_note_accepted(const struct figures *before, const struct figures *now,
                            GPtrArray *notes)
{
    const char *const old_faults = before ? figures_setting(before, SETTING_FAULTS) : "";
    const char *const faults = figures_setting(now, SETTING_FAULTS);

    if (*faults && !g_str_equal(faults, *old_faults ? old_faults : "0"))
        g_ptr_array_add(
            notes,
            g_strdup_printf(
                "%s of its tasks died of a fault, and from now on every run must have that many",
                faults));
}

static bool check_spellings(const struct figures *before, const struct figures *now, GError **error)
{
    g_autoptr(GPtrArray) totals = figures_list(now, FIGURE_TOTAL, nullptr);

    for (guint i = 0; *figures_setting(before, SETTING_METHOD) && i < totals->len; i++) {
        const struct figure_key key = ((const struct counted *)totals->pdata[i])->key;
        const char *const old_value = figures_setting_for(before, SETTING_EVENT, key.event);
        const char *const value = figures_setting_for(now, SETTING_EVENT, key.event);

        if (figures_find(before, key) && !g_str_equal(old_value, value))
            return refuse(error,
                          "the counts cannot be compared: %s is %s, and was %s in the baseline "
                          "(give the same -e, or --update)",
                          key.event, *value ? value : key.event,
                          *old_value ? old_value : key.event);
    }
    return true;
}

bool settings_compare(const struct figures *before, const struct figures *now, bool modelled_gates,
                      GPtrArray *notes, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(weights); i++) {
        const char *const old_value = figures_setting(before, weights[i].name);
        const char *const value = figures_setting(now, weights[i].name);
        const enum weight weight = weights[i].weight;

        if (g_str_equal(old_value, value) ||
            (weight == NOTED_IF_KNOWN && !*figures_setting(before, SETTING_METHOD)))
            continue;

        g_autofree char *difference =
            g_strdup_printf("the setting %s is '%s', and was '%s' in the baseline", weights[i].name,
                            value, old_value);

        if (weight == SPOILS_ALL || (weight == SPOILS_MODELLED && modelled_gates))
            return refuse(error, "the %scounts cannot be compared: %s (%s, or --update)",
                          weight == SPOILS_ALL ? "" : "modelled ", difference, weights[i].cure);
        g_ptr_array_add(notes, g_steal_pointer(&difference));
    }
    return check_spellings(before, now, error) && check_calls(before, now, error) &&
           check_status(before, now, error) && check_faults(before, now, notes, error);
}
