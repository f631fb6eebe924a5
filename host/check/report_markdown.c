/* Verdicts as Markdown, for a pull request or a job's summary. */
#include <string.h>

#include "host/base/text.h"
#include "host/check/report.h"

static int longest_backticks(const char *text)
{
    size_t longest = 0;

    while ((text = strchr(text, '`'))) {
        longest = MAX(longest, strspn(text, "`"));
        text += strspn(text, "`");
    }
    return (int)longest;
}

/* Only as code is text safe from links, mentions and emoji too. In a table, a bar ends even that.
 */
static void print_code(struct output *output, const char *text, bool in_table)
{
    g_autofree char *printable = text_printable(text, -1);
    const int fence = longest_backticks(printable) + 1;

    output_repeat(output, '`', fence);
    output_text(output, fence > 1 ? " " : "");
    for (const char *at = printable; *at; at++) {
        if (in_table && *at == '|')
            output_text(output, at > printable && at[-1] == '\\' ? " \\" : "\\");
        output_char(output, *at);
    }
    output_text(output, fence > 1 ? " " : "");
    output_repeat(output, '`', fence);
}

static void print_row(struct output *output, const struct verdict *verdict,
                      const struct change *change)
{
    const char *const stress = change->outcome == OUTCOME_FAILED ? "**" : "";
    g_auto(GStrv) cells = report_cells(verdict, change);

    for (int column = 0; column < COLUMN_OUTCOME; column++) {
        output_text(output, "| ");
        if (column_is_numeric(column))
            output_text(output, cells[column]);
        else
            print_code(output, cells[column], true);
        output_char(output, ' ');
    }
    output_format(output, "| %s%s%s |\n", stress, cells[COLUMN_OUTCOME], stress);
}

static void print_table(struct output *output, const GPtrArray *verdicts)
{
    for (int column = 0; column < COLUMNS; column++)
        output_format(output, "| %s ", column_titles[column]);
    output_text(output, "|\n");
    for (int column = 0; column < COLUMNS; column++)
        output_text(output, column_is_numeric(column) ? "|--:" : "|---");
    output_text(output, "|\n");
    for (guint i = 0; i < verdicts->len; i++) {
        const struct verdict *verdict = verdicts->pdata[i];

        for (guint j = 0; j < verdict->changes->len; j++)
            print_row(output, verdict, &g_array_index(verdict->changes, struct change, j));
    }
}

static void print_remark(struct output *output, const char *kind, const struct verdict *verdict,
                         const char *text)
{
    output_format(output, "\n%s ", kind);
    print_code(output, verdict->name, false);
    output_text(output, ": ");
    print_code(output, text, false);
    output_char(output, '\n');
}

static void print_details(struct output *output, const struct verdict *verdict)
{
    g_autofree char *explanation = report_explanation(verdict);
    g_autofree char *fence = g_strnfill(MAX(longest_backticks(explanation) + 1, 3), '`');

    if (verdict->error)
        print_remark(output, "**No verdict** on", verdict, verdict->error->message);
    if (*explanation)
        output_format(output, "\n%s\n%s%s\n", fence, explanation, fence);
    for (guint i = 0; i < verdict->notes->len; i++)
        print_remark(output, "Note on", verdict, verdict->notes->pdata[i]);
}

void check_report_markdown(struct output *output, const GPtrArray *verdicts)
{
    g_autofree char *summary = report_summary(verdicts);

    output_format(output, "### bareperf check\n\n%s\n", summary);
    if (report_count(verdicts, OUTCOME_ERROR) < verdicts->len) {
        output_char(output, '\n');
        print_table(output, verdicts);
    }
    for (guint i = 0; i < verdicts->len; i++)
        print_details(output, verdicts->pdata[i]);
}
