/* bareperf export: a recording in another tool's format. */
#include <string.h>

#include "host/base/error.h"
#include "host/cli/command.h"
#include "host/html/export.h"
#include "host/output/folded.h"
#include "host/perfdata/export.h"

struct format {
    const char *name;
    const char *suffix; /* of a file that implies it */
    const struct view *view;
};

/* The first is the default. */
static const struct format formats[] = {
    {"folded", ".folded", &folded_view},
    {"html", ".html", &html_view},
    {"perf", "perf.data", &perfdata_view},
};

#define EXPORT(name, letter, kind, field, ...) \
    OPTION(name, letter, kind, struct export_options, field, __VA_ARGS__)

static const struct option_spec options[] = {
    EXPORT("format", 'f', OPTION_TEXT, format, "folded|html|perf",
           "what to write (default: by the name of the output, or else folded)"),
    EXPORT("output", 'o', OPTION_TEXT, view.output_path, "FILE",
           "where to write (default: standard output)"),
    EXPORT("inline", 0, OPTION_SET, inlines, nullptr, "show inlined functions as frames"),
    EXPORT("periods", 0, OPTION_SET, periods, nullptr, "folded: count events, not samples"),
    {},
};

static const struct format *choose_format(const struct export_options *chosen, GError **error)
{
    const char *path = chosen->view.output_path;
    g_autoptr(GString) names = g_string_new(nullptr);

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (chosen->format ? strcmp(chosen->format, formats[i].name) == 0
                           : path && g_str_has_suffix(path, formats[i].suffix))
            return &formats[i];
        g_string_append_printf(names, "%s%s", i ? ", " : "", formats[i].name);
    }
    if (!chosen->format)
        return &formats[0];
    (void)refuse(error, "unknown format '%s' (choose from %s)", chosen->format, names->str);
    return nullptr;
}

static int run(void *values, const struct operands *operands, GError **error)
{
    const struct export_options *chosen = values;
    const struct format *format = choose_format(chosen, error);

    return format ? view_run(format->view, &chosen->view, chosen, operands, error)
                  : STATUS_BAD_INPUT;
}

const struct command export_command = {
    .name = "export",
    .summary = "write folded stacks, a flame-graph page or perf.data",
    .usage = "[FILE] --format folded|html|perf [-o OUT] [OPTION...]",
    .description = "Folded stacks are lines of `comm;outer;...;leaf SAMPLES`, for one event: that "
                   "of -e, or else the first.",
    .groups = (const struct option_group[]){{"Output", options, 0},
                                            VIEW_GROUPS(struct export_options),
                                            {}},
    .defaults = &(const struct export_options){.view.terminal.no_pager = true},
    .size = sizeof(struct export_options),
    .run = run,
};
