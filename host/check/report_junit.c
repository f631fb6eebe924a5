/* Verdicts as JUnit's XML: a test case for each benchmark. */
#include "host/base/text.h"
#include "host/check/report.h"

/* Lines stay lines. XML has no way to write control characters, or the last two of Unicode's BMP.
 */
static void print_text(struct output *output, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_autofree char *printable = text_printable(*line, -1);
        g_autofree char *markup = g_markup_escape_text(printable, -1);
        g_autoptr(GString) escaped = g_string_new(markup);

        g_string_replace(escaped, "\xef\xbf\xbe", "\\ufffe", 0);
        g_string_replace(escaped, "\xef\xbf\xbf", "\\uffff", 0);
        output_format(output, "%s%s", line == lines ? "" : "\n", escaped->str);
    }
}

static void print_problem(struct output *output, const char *tag, const char *message,
                          const char *details)
{
    output_format(output, "      <%s message=\"", tag);
    print_text(output, message);
    output_text(output, "\">");
    print_text(output, details);
    output_format(output, "</%s>\n", tag);
}

static void print_failure(struct output *output, const struct verdict *verdict)
{
    const struct change *change = (const struct change *)verdict->changes->data;

    while (change->outcome != OUTCOME_FAILED)
        change++;

    g_autofree char *failure = report_failure(change);
    g_autofree char *explanation = report_explanation(verdict);

    print_problem(output, "failure", failure, explanation);
}

static void print_counts(struct output *output, const struct verdict *verdict)
{
    g_autoptr(GString) text = g_string_new(nullptr);

    for (guint i = 0; i < verdict->changes->len; i++) {
        g_auto(GStrv) cells =
            report_cells(verdict, &g_array_index(verdict->changes, struct change, i));

        g_string_append_printf(text, "%s: %s%s%s\n", cells[COLUMN_COUNT], cells[COLUMN_NOW],
                               *cells[COLUMN_CHANGE] ? ", change " : "", cells[COLUMN_CHANGE]);
    }
    for (guint i = 0; i < verdict->notes->len; i++)
        g_string_append_printf(text, "note: %s\n", (char *)verdict->notes->pdata[i]);
    output_text(output, "      <system-out>");
    print_text(output, text->str);
    output_text(output, "</system-out>\n");
}

static void print_case(struct output *output, const struct verdict *verdict)
{
    output_text(output, "    <testcase classname=\"bareperf\" name=\"");
    print_text(output, verdict->name);
    output_text(output, "\">\n");
    if (verdict->error)
        print_problem(output, "error", verdict->error->message, verdict->log ? verdict->log : "");
    else if (verdict->outcome == OUTCOME_FAILED)
        print_failure(output, verdict);
    print_counts(output, verdict);
    output_text(output, "    </testcase>\n");
}

void check_report_junit(struct output *output, const GPtrArray *verdicts)
{
    output_format(output,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                  "  <testsuite name=\"bareperf\" tests=\"%u\" failures=\"%u\" errors=\"%u\">\n",
                  verdicts->len, report_count(verdicts, OUTCOME_FAILED),
                  report_count(verdicts, OUTCOME_ERROR));
    for (guint i = 0; i < verdicts->len; i++)
        print_case(output, verdicts->pdata[i]);
    output_text(output, "  </testsuite>\n</testsuites>\n");
}
