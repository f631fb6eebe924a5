/* The forms that verdicts are shown in. In each, a name is text and nothing else. */
#ifndef HOST_CHECK_REPORT_H
#define HOST_CHECK_REPORT_H

#include "host/check/verdict.h"
#include "host/output/output.h"

/* `verdicts` has struct verdict. */
typedef void check_report_fn(struct output *output, const GPtrArray *verdicts);

check_report_fn check_report_table, check_report_json, check_report_junit, check_report_markdown;

/* What the forms share. */

enum column {
    COLUMN_BENCHMARK,
    COLUMN_COUNT,
    COLUMN_BEFORE,
    COLUMN_NOW,
    COLUMN_CHANGE,
    COLUMN_LIMIT,
    COLUMN_OUTCOME,
    COLUMNS
};

/* Every text is there, though it may be empty. Free it with g_strfreev(). */
GStrv report_cells(const struct verdict *verdict, const struct change *change);

/* The column's heading, and whether it holds numbers. */
extern const char *const column_titles[COLUMNS];
bool column_is_numeric(enum column column);

/* One sentence for a change that failed. */
char *report_failure(const struct change *change);

/* Lines of plain text: what failed, and which functions grew. Empty if nothing failed. */
char *report_explanation(const struct verdict *verdict);

guint report_count(const GPtrArray *verdicts, enum outcome outcome);

/* As "2 passed, 1 failed", and what to do next. */
char *report_summary(const GPtrArray *verdicts);

#endif
