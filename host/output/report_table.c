/* One table of a profile with its trees, as text in perf's manner or as CSV. */
#include <inttypes.h>
#include <string.h>

#include "host/base/text.h"
#include "host/output/report.h"
#include "host/output/summary.h"

enum {
    SHARE_WIDTH = 9,
    COUNT_WIDTH = 13,
    CELL_WIDTH_MAX = 60, /* a longer cell pushes the rest of its row aside, and widens no column */
    TREE_INDENT = 12,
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
            output_format(output, "# %s: %" PRIu64 " samples, for about %" PRIu64 " events\n",
                          title, total.samples, total.weight);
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

static void print_node(struct output *output, const struct code_values *code)
{
    g_autoptr(GString) name = g_string_new(NULL);

    code_append_name(name, code);
    output_text(output, name->str);
    if (code->line) {
        output_char(output, ' ');
        output_text(output, code->line);
    }
}

/* The index of the first branch after `index` that is not below it. */
static guint skip_subtree(const GArray *tree, guint index)
{
    const struct branch *branches = (const struct branch *)tree->data;
    guint next = index + 1;

    while (next < tree->len && branches[next].depth > branches[index].depth)
        next++;
    return next;
}

/* A branch that has all of its parent's weight goes straight below it, with no figure. */
static void print_branches(struct output *output, const struct report_table *table,
                           const GArray *tree, guint first, guint end, uint64_t parent,
                           GString *margin)
{
    const size_t margin_size = margin->len;

    for (guint i = first, next; i < end; i = next) {
        const struct branch *branch = &g_array_index(tree, struct branch, i);

        next = skip_subtree(tree, i);
        output_text(output, margin->str);
        if (branch->weight != parent) {
            output_text(output, next < end ? "|--" : "`--");
            output_share(output, branch->weight,
                         profile_total(table->profile, table->events[0]).weight, 0);
            output_text(output, "--");
            g_string_append(margin, next < end ? "|          " : "           ");
        }
        print_node(output, profile_node(table->profile, branch->node));
        output_char(output, '\n');
        print_branches(output, table, tree, i + 1, next, branch->weight, margin);
        g_string_truncate(margin, margin_size);
    }
}

static void print_tree(struct output *output, const struct report_table *table,
                       const struct row *row)
{
    const struct row_tally *tally = &row->events[table->events[0]];
    g_autoptr(GArray) tree = forest_tree(table->forest, row);

    if (tree->len < 2)
        return;

    g_autoptr(GString) margin = g_string_new(NULL);

    g_string_printf(margin, "%*s", TREE_INDENT, "");
    print_branches(output, table, tree, 0, tree->len,
                   (table->children ? tally->children : tally->self).weight, margin);
    output_char(output, '\n');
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
    g_autoptr(GString) scratch = g_string_new(NULL);
    int widths[KEYS] = {0};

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
            print_tree(output, table, &rows[i]);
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
    g_autoptr(GString) scratch = g_string_new(NULL);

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
