/* bareperf list: events, workloads and CPU models. */
#include <inttypes.h>
#include <string.h>

#include "host/base/error.h"
#include "host/cli/command.h"
#include "host/events/names.h"
#include "host/events/vendor.h"
#include "host/machine/workloads.h"
#include "host/output/output.h"
#include "host/session/describe.h"
#include "host/vpmu/launch.h"

enum {
    NAME_WIDTH = 48,
    CODE_WIDTH = 14,
};

struct list_options {
    const char *cpu_model;
    bool long_form;
    struct terminal_choice terminal;
};

static const struct option_spec list_options[] = {
    OPTION("cpu-model", 0, OPTION_TEXT, struct list_options, cpu_model, "NAME|FILE",
           "whose events to show (default " VPMU_DEFAULT_MODEL ")"),
    OPTION("long-desc", 'v', OPTION_SET, struct list_options, long_form, nullptr,
           "also show those of the CPU's own events that are not modelled, and describe each"),
    {},
};

static const struct option_group groups[] = {
    {"Options", list_options, 0},
    {"Output", terminal_options, offsetof(struct list_options, terminal)},
    {},
};

struct listing {
    struct output *output;
    const struct vpmu_cpu_model *model;
    char **words;
    bool long_form;
    const char *kind;    /* of the part that is being listed, as a word can ask for it */
    const char *heading; /* of that part, until it has been printed */
    unsigned rows;
};

static bool asks_for(const struct listing *listing, const char *name)
{
    for (char **word = listing->words; *word; word++) {
        g_autofree char *pattern = g_strconcat("*", *word, "*", nullptr);
        g_autofree char *lower_pattern = g_ascii_strdown(pattern, -1);
        g_autofree char *lower_name = g_ascii_strdown(name, -1);

        if (strcmp(*word, listing->kind) == 0 || g_pattern_match_simple(lower_pattern, lower_name))
            return true;
    }
    return !listing->words[0];
}

static void begin_part(struct listing *listing, const char *kind, const char *heading)
{
    listing->kind = kind;
    listing->heading = heading;
}

static bool add_row(struct listing *listing, const char *name, const char *detail)
{
    if (!asks_for(listing, name))
        return false;
    if (listing->heading)
        output_format(listing->output, "%s%s:\n", listing->rows ? "\n" : "", listing->heading);
    listing->heading = nullptr;
    listing->rows++;
    if (detail)
        output_format(listing->output, "  %-*s %s\n", NAME_WIDTH, name, detail);
    else
        output_format(listing->output, "  %s\n", name);
    return true;
}

static bool add_event(struct listing *listing, const char *name, struct bp_event event)
{
    static const char *const support[] = {
        [VPMU_UNSUPPORTED] = "not supported",
        [VPMU_EXACT] = "exact",
        [VPMU_MODELLED] = "modelled",
    };
    g_autofree char *code = g_strdup_printf(
        event.type <= BP_TYPE_SOFTWARE ? "%u:%" PRIu64 : "%u:0x%" PRIx64, event.type, event.config);
    g_autofree char *detail = g_strdup_printf("%-*s %s", CODE_WIDTH, code,
                                              support[vpmu_event_support(listing->model, &event)]);

    return add_row(listing, name, detail);
}

static struct bp_event event_of(enum bp_event_type type, uint64_t config)
{
    return (struct bp_event){.type = type, .flags = EVENT_BOTH_MODES, .config = config};
}

static void list_symbols(struct listing *listing, enum bp_event_type type)
{
    for (const struct event_symbol *symbol = event_symbols; symbol->name; symbol++) {
        g_autofree char *name =
            g_strconcat(symbol->name, symbol->alias ? " OR " : nullptr, symbol->alias, nullptr);

        if (symbol->type == type)
            add_event(listing, name, event_of(type, symbol->config));
    }
}

static void list_units(struct listing *listing)
{
    for (const struct event_unit *unit = event_units; unit->name; unit++) {
        g_autoptr(GString) terms = g_string_new(nullptr);
        g_autofree char *name = g_strconcat(unit->name, "//", nullptr);
        const bool listed = unit->type == BP_TYPE_RAW
                                ? add_row(listing, "cpu/event=N,umask=N/ OR rNNN", "4:NNN")
                                : add_event(listing, name, event_of(unit->type, 0));

        for (const struct event_term *term = unit->terms; term->name; term++)
            g_string_append_printf(terms, " %s", term->name);
        if (listed)
            output_format(listing->output, "      terms:%s\n", terms->str);
    }
}

static void list_vendor_events(struct listing *listing)
{
    const struct bp_pmu_report cpu = describe_pmu(listing->model);
    g_autoptr(GArray) events = vendor_events(&cpu);

    for (guint i = 0; i < events->len; i++) {
        const struct vendor_event *entry = &g_array_index(events, struct vendor_event, i);
        const struct bp_event event = event_of(BP_TYPE_RAW, entry->config);
        const bool shown = listing->long_form || listing->words[0] ||
                           vpmu_event_support(listing->model, &event) != VPMU_UNSUPPORTED;

        if (shown && add_event(listing, entry->name, event) && listing->long_form)
            output_format(listing->output, "      %s\n", entry->description);
    }
}

static void list_models(struct listing *listing)
{
    g_auto(GStrv) names = vpmu_list_models();

    for (char **name = names; *name; name++) {
        g_autoptr(VpmuCpuModel) model = vpmu_load_model(*name, nullptr, nullptr);

        add_row(listing, *name, model ? model->description : "cannot be read");
    }
}

static void list_all(struct listing *listing)
{
    g_auto(GStrv) workloads = workload_names();
    g_autofree char *first =
        g_strdup_printf("Hardware events, with TYPE:CONFIG and what the virtual PMU gives as %s",
                        listing->model->name);

    begin_part(listing, "hw", first);
    list_symbols(listing, BP_TYPE_HARDWARE);
    begin_part(listing, "sw", "Software events");
    list_symbols(listing, BP_TYPE_SOFTWARE);
    begin_part(listing, "cache", "Cache events");
    list_symbols(listing, BP_TYPE_CACHE);
    begin_part(listing, "pmu", "Raw events and IBS");
    list_units(listing);
    begin_part(listing, "vendor", "The CPU's own events (list -v has them all)");
    list_vendor_events(listing);
    begin_part(listing, "workloads", "Workloads, for -- PROGRAM");
    for (char **name = workloads; *name; name++)
        add_row(listing, *name, nullptr);
    begin_part(listing, "models", "CPU models, for --cpu-model");
    list_models(listing);
}

static int run_list(void *values, const struct operands *operands, GError **error)
{
    const struct list_options *options = values;
    g_autoptr(VpmuCpuModel) model = vpmu_load_model(options->cpu_model, nullptr, error);
    struct output *const output = model ? output_open(nullptr, &options->terminal, error) : nullptr;
    struct listing listing = {output, model, operands->words, options->long_form};

    if (!output)
        return STATUS_BAD_INPUT;
    list_all(&listing);
    if (output_close(listing.output, error) && listing.rows == 0)
        (void)refuse(error, "nothing matches '%s' (bareperf list shows all)", operands->words[0]);
    return *error ? STATUS_BAD_INPUT : STATUS_OK;
}

const struct command list_command = {
    .name = "list",
    .summary = "list events, workloads and CPU models",
    .usage = "[OPTION...] [hw|sw|cache|pmu|vendor|workloads|models|PATTERN...]",
    .description =
        "An event takes the modifiers :u, :k, :p and :P. Commas part events, and braces make "
        "a group, as in -e '{cycles,instructions}:u,faults'.",
    .operands = OPERANDS_WORDS,
    .groups = groups,
    .size = sizeof(struct list_options),
    .run = run_list,
};
