/* One table of a profile, as text in perf's manner or as CSV. */
#include <inttypes.h>
#include <string.h>

#include "host/base/text.h"
#include "host/output/report.h"
#include "host/output/summary.h"

enum {
    SHARE_WIDTH = 9,
    COUNT_WIDTH = 13,
    CELL_WIDTH_MAX = 60, /* a longer cell pushes the rest of its row aside, and widens no column */
};

/* The columns of numbers. Each comes once for each event. */
enum figure {
    FIGURE_CHILDREN,
    FIGURE_SELF,
    FIGURE_SAMPLES,
    FIGURE_PERIOD,
    FIGURES
};

static bool has_figure(const struct report_table *table, enum figure figure)
{
    const bool shown[FIGURES] = {table->children, true, table->options->sample_counts,
                                 table->options->periods};

    return shown[figure];
}

static const char *figure_title(const struct report_table *table, enum figure figure)
{
    const char *const titles[FIGURES] = {"Children", table->children ? "Self" : "Overhead",
                                         "Samples", "Period"};

    return titles[figure];
}

static void print_events(struct output *output, const struct report_table *table)
{
    output_text(output, "#\n");
    for (uint32_t i = 0; i < table->event_count; i++) {
        const struct tally total = profile_total(table->profile, table->events[i]);
        g_autofree char *title = summary_event_title(&table->run->events[table->events[i]]);

        if (run_is_exact(table->run))
            output_format(output, "# %s: %" PRIu64 " events, each counted\n", title, total.weight);
        else
            output_format(output, "# %s: %" PRIu64 " sample%s, for about %" PRIu64 " events\n",
                          title, total.samples, text_plural(total.samples), total.weight);
    }
    output_text(output, "#\n");
}

static void print_titles(struct output *output, const struct report_table *table, const int *widths)
{
    const struct key_list *keys = &table->options->keys;

    print_events(output, table);
    output_char(output, '#');
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        if (has_figure(table, figure))
            output_padded(output, figure_title(table, figure),
                          (figure <= FIGURE_SELF ? SHARE_WIDTH : COUNT_WIDTH) *
                              (int)table->event_count);
    }
    for (uint32_t k = 0; k < keys->count; k++) {
        output_text(output, "  ");
        output_padded(output, key_title(keys->keys[k]), -widths[k]);
    }
    output_char(output, '\n');
}

static void print_figures(struct output *output, const struct report_table *table,
                          const struct row *row)
{
    const char *separator = table->options->separator;

    for (enum figure figure = 0; figure < FIGURES; figure++) {
        for (uint32_t i = 0; has_figure(table, figure) && i < table->event_count; i++) {
            const struct row_tally *both = &row->events[table->events[i]];
            const struct tally *tally = figure == FIGURE_CHILDREN ? &both->children : &both->self;

            if (figure <= FIGURE_SELF)
                output_share(output, tally->weight,
                             profile_total(table->profile, table->events[i]).weight,
                             separator ? 0 : SHARE_WIDTH);
            else
                output_decimal(output, figure == FIGURE_SAMPLES ? tally->samples : tally->weight,
                               separator ? 0 : COUNT_WIDTH, ' ');
            if (separator)
                output_text(output, separator);
        }
    }
}

static int column_width(const struct report_table *table, enum key key, GString *scratch)
{
    int widest = (int)strlen(key_title(key));

    for (guint i = 0; i < table->rows->len; i++) {
        const struct row *row = &g_array_index(table->rows, struct row, i);
        const int width = text_columns(key_cell(key, &row->values, scratch));

        if (width <= CELL_WIDTH_MAX)
            widest = MAX(widest, width);
    }
    return widest;
}

void report_print_table(struct output *output, const struct report_table *table)
{
    const struct key_list *keys = &table->options->keys;
    const struct row *rows = (const struct row *)table->rows->data;
    g_autoptr(GString) scratch = g_string_new(nullptr);
    int widths[KEYS] = {};

    for (uint32_t k = 0; k + 1 < keys->count; k++)
        widths[k] = column_width(table, keys->keys[k], scratch);
    if (!table->options->quiet)
        print_titles(output, table, widths);
    for (guint i = 0; i < table->rows->len && !output->failed; i++) {
        output_char(output, ' ');
        print_figures(output, table, &rows[i]);
        for (uint32_t k = 0; k < keys->count; k++) {
            output_text(output, "  ");
            output_padded(output, key_cell(keys->keys[k], &rows[i].values, scratch), -widths[k]);
        }
        output_char(output, '\n');
        if (table->forest)
            report_print_tree(output, table, &rows[i]);
    }
}

static void print_csv_titles(struct output *output, const struct report_table *table)
{
    const struct key_list *keys = &table->options->keys;
    const char *separator = table->options->separator;

    print_events(output, table);
    output_text(output, "# ");
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        for (uint32_t i = 0; has_figure(table, figure) && i < table->event_count; i++)
            output_format(output, "%s%s", figure_title(table, figure), separator);
    }
    for (uint32_t k = 0; k < keys->count; k++)
        output_format(output, "%s%s", key_title(keys->keys[k]),
                      k + 1 < keys->count ? separator : "\n");
}

void report_print_csv(struct output *output, const struct report_table *table)
{
    const struct key_list *keys = &table->options->keys;
    const char *separator = table->options->separator;
    g_autoptr(GString) scratch = g_string_new(nullptr);

    if (!table->options->quiet)
        print_csv_titles(output, table);
    for (guint i = 0; i < table->rows->len && !output->failed; i++) {
        const struct row *row = &g_array_index(table->rows, struct row, i);

        print_figures(output, table, row);
        for (uint32_t k = 0; k < keys->count; k++) {
            g_autofree char *field =
                text_csv_field(key_cell(keys->keys[k], &row->values, scratch), separator);

            output_text(output, field);
            output_text(output, k + 1 < keys->count ? separator : "\n");
        }
    }
}
