/* Puts verdicts into words, and prints them as a table. */
#include "host/check/report.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/text.h"

enum {
    GROWTH_SHOWN = 10,
    GROWTH_WIDTH = 14,
};

const char *const column_titles[COLUMNS] = {"Benchmark", "Count", "Baseline", "Now",
                                            "Change",    "Limit", "Verdict"};

bool column_is_numeric(enum column column)
{
    return column >= COLUMN_BEFORE && column <= COLUMN_LIMIT;
}

static char *grouped(const char *sign, uint64_t number)
{
    return text_group_digits(g_strdup_printf("%s%" PRIu64, sign, number));
}

static char *difference_text(const struct change *change)
{
    if (change->is_new || change->now == change->before)
        return g_strdup(change->is_new ? "" : "0");

    const bool grew = change->now > change->before;
    const uint64_t difference = grew ? change->now - change->before : change->before - change->now;
    const double percent = percent_of(difference, change->before);
    g_autofree char *count = grouped(grew ? "+" : "-", difference);

    if (change->before == 0)
        return g_steal_pointer(&count);
    if (percent < 0.001)
        return g_strconcat(count, " (<0.001%)", nullptr);
    return g_strdup_printf("%s (%c%.3f%%)", count, count[0], percent);
}

GStrv report_cells(const struct verdict *verdict, const struct change *change)
{
    GStrv cells = g_new0(char *, COLUMNS + 1);
    g_autofree char *label = change_label(change);

    cells[COLUMN_BENCHMARK] = g_strdup(verdict->name);
    cells[COLUMN_COUNT] = g_strconcat(label, change->modelled ? " (modelled)" : "", nullptr);
    cells[COLUMN_BEFORE] = change->is_new ? g_strdup("") : grouped("", change->before);
    cells[COLUMN_NOW] = grouped("", change->now);
    cells[COLUMN_CHANGE] = difference_text(change);
    cells[COLUMN_LIMIT] = change->gates ? limit_text(change->share) : g_strdup("");
    cells[COLUMN_OUTCOME] =
        g_strdup(change->outcome == OUTCOME_FAILED ? "FAILED" : outcome_names[change->outcome]);
    return cells;
}

char *report_failure(const struct change *change)
{
    g_autofree char *label = change_label(change);
    g_autofree char *difference = difference_text(change);
    g_autofree char *limit = limit_text(change->share);

    return g_strdup_printf("%s grew by %s, past the limit of %s", label, difference + strlen("+"),
                           limit);
}

static void explain_function(GString *text, const struct change *change)
{
    g_autofree char *growth = grouped("+", change->now - change->before);
    g_autofree char *before = grouped("", change->before);
    g_autofree char *now = grouped("", change->now);

    g_string_append_printf(text, "%*s  %s", GROWTH_WIDTH, growth, change->key.name);
    if (change->is_new)
        g_string_append(text, "  (new)\n");
    else
        g_string_append_printf(text, "  (%s to %s)\n", before, now);
}

static void explain_growth(GString *text, const struct change *changes, guint count)
{
    g_string_append_printf(text, "Functions that grew, by their own %s:\n", changes->key.event);
    for (guint i = 0; i < MIN(count, GROWTH_SHOWN); i++)
        explain_function(text, &changes[i]);
    if (count > GROWTH_SHOWN)
        g_string_append_printf(text, "%*s  and %u more, which --json lists\n", GROWTH_WIDTH, "",
                               count - GROWTH_SHOWN);
}

char *report_explanation(const struct verdict *verdict)
{
    const struct change *growth = (const struct change *)verdict->growth->data;
    GString *text = g_string_new(nullptr);

    for (guint i = 0; i < verdict->changes->len; i++) {
        const struct change *change = &g_array_index(verdict->changes, struct change, i);
        g_autofree char *failure =
            change->outcome == OUTCOME_FAILED ? report_failure(change) : nullptr;

        if (failure)
            g_string_append_printf(text, "%s: %s.\n", verdict->name, failure);
    }
    for (guint first = 0, end = 0; first < verdict->growth->len; first = end) {
        while (end < verdict->growth->len && growth[end].key.event == growth[first].key.event)
            end++;
        explain_growth(text, growth + first, end - first);
    }
    return g_string_free(text, false);
}

guint report_count(const GPtrArray *verdicts, enum outcome outcome)
{
    guint count = 0;

    for (guint i = 0; i < verdicts->len; i++)
        count += ((const struct verdict *)verdicts->pdata[i])->outcome == outcome;
    return count;
}

char *report_summary(const GPtrArray *verdicts)
{
    GString *text = g_string_new(verdicts->len ? nullptr : "No benchmark falls to this shard");

    for (int outcome = 0; outcome < OUTCOMES; outcome++) {
        const guint count = report_count(verdicts, outcome);

        if (count)
            g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", count,
                                   outcome == OUTCOME_ERROR ? "with no verdict"
                                                            : outcome_names[outcome]);
    }
    g_string_append_c(text, '.');
    if (report_count(verdicts, OUTCOME_FAILED))
        g_string_append(text, " If the cost is meant, accept it with --update.");
    else if (report_count(verdicts, OUTCOME_IMPROVED))
        g_string_append(text, " Keep the gain with --update.");
    return g_string_free(text, false);
}

static void print_row(struct output *output, const char *const *cells, const int *widths)
{
    for (int column = 0; column < COLUMN_OUTCOME; column++) {
        output_padded(output, cells[column],
                      column_is_numeric(column) ? widths[column] : -widths[column]);
        output_text(output, "  ");
    }
    output_format(output, "%s\n", cells[COLUMN_OUTCOME]);
}

static void print_rows(struct output *output, const GPtrArray *verdicts)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    int widths[COLUMNS];

    for (guint i = 0; i < verdicts->len; i++) {
        const struct verdict *verdict = verdicts->pdata[i];

        for (guint j = 0; j < verdict->changes->len; j++)
            g_ptr_array_add(
                rows, report_cells(verdict, &g_array_index(verdict->changes, struct change, j)));
    }
    if (rows->len == 0)
        return;
    for (int column = 0; column < COLUMNS; column++) {
        widths[column] = text_columns(column_titles[column]);
        for (guint i = 0; i < rows->len; i++)
            widths[column] = MAX(widths[column], text_columns(((char **)rows->pdata[i])[column]));
    }
    print_row(output, column_titles, widths);
    for (guint i = 0; i < rows->len; i++)
        print_row(output, rows->pdata[i], widths);
    output_char(output, '\n');
}

void check_report_table(struct output *output, const GPtrArray *verdicts)
{
    g_autofree char *summary = report_summary(verdicts);

    if (verdicts->len == 1 && report_count(verdicts, OUTCOME_ERROR))
        return;
    print_rows(output, verdicts);
    for (guint i = 0; i < verdicts->len; i++) {
        const struct verdict *verdict = verdicts->pdata[i];
        g_autofree char *explanation = report_explanation(verdict);

        output_text(output, explanation);
        for (guint j = 0; j < verdict->notes->len; j++)
            output_format(output, "%s: note: %s\n", verdict->name,
                          (char *)verdict->notes->pdata[j]);
        if (*explanation || verdict->notes->len)
            output_char(output, '\n');
    }
    output_format(output, "%s\n", summary);
}
