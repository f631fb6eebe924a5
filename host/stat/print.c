/* The three layouts of stat. */
#include "host/stat/print.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/text.h"
#include "host/events/names.h"
#include "host/output/output.h"
#include "host/stat/metrics.h"
#include "host/stream/json.h"

#define MODELLED " [modelled]"
constexpr long double MILLISECOND = 1e6L;
constexpr long double SECOND = 1e9L;

enum {
    PERCENT = 100,
    LEAST_NAME_WIDTH = 25,
    METRIC_WIDTH = 36,
};

/* One event of one section. */
struct line {
    const struct results *results;
    const struct section *section;
    const struct run_event *event;
    const struct figure *figure;
    struct metric metric;
    const char *time; /* of an interval's end; "summary" for the totals after them; else nullptr */
};

struct widths {
    int label;
    int name;
};

static bool is_counted(const struct line *line)
{
    return !line->event->unsupported && line->figure->count.runs > 0;
}

static bool has_label(const struct section *section)
{
    return section->scope == SCOPE_CPU || section->scope == SCOPE_THREAD;
}

static const char *unit_of(const struct line *line)
{
    return event_is_clock(&line->event->event) ? "msec" : "";
}

static char *value_text(const struct line *line, int decimals)
{
    const long double value = line->figure->count.value;

    if (!is_counted(line))
        return g_strdup(line->event->unsupported ? "<not supported>" : "<not counted>");
    if (event_is_clock(&line->event->event))
        return g_strdup_printf("%.*Lf", decimals, value / MILLISECOND);
    return g_strdup_printf("%.0Lf", value);
}

static double percent_running(const struct figure *figure)
{
    if (figure->running.value >= figure->enabled.value)
        return PERCENT;
    return (double)(figure->running.value / figure->enabled.value * PERCENT);
}

static char *name_text(const struct run_event *event)
{
    g_autofree char *name = text_printable(event->name, -1);

    return g_strconcat(name, event->modelled ? MODELLED : "", nullptr);
}

static char *metric_text(const struct line *line)
{
    const struct metric *metric = &line->metric;

    if (!metric->unit)
        return g_strdup("");
    return g_strdup_printf("# %8.*f%s%s%s", metric->decimals, metric->value,
                           metric->unit[0] == '%' ? "" : " ", metric->unit,
                           metric->modelled && !line->event->modelled ? MODELLED : "");
}

static void print_text(const struct stat_printer *printer, const struct line *line,
                       struct widths widths)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    /* A region may well take less than the usual two decimals show. */
    g_autofree char *value =
        text_group_digits(value_text(line, line->section->scope == SCOPE_REGION ? 6 : 2));
    g_autofree char *name = name_text(line->event);
    g_autofree char *metric = metric_text(line);

    if (line->time && g_ascii_isdigit(line->time[0]))
        g_string_append_printf(text, "%16s ", line->time);
    if (has_label(line->section))
        g_string_append_printf(text, "%*s ", widths.label, line->section->name);
    g_string_append_printf(text, "%18s %-4s %-*s %-*s", value, unit_of(line), widths.name, name,
                           METRIC_WIDTH, metric);
    if (printer->spreads && is_counted(line))
        g_string_append_printf(text, " ( +- %5.2f%% )",
                               mean_spread(&line->figure->count) * PERCENT);
    if (percent_running(line->figure) < PERCENT && !line->event->unsupported)
        g_string_append_printf(text, " (%.2f%%)", percent_running(line->figure));
    fprintf(printer->file, "%s\n", g_strchomp(text->str));
}

static void print_field(const struct stat_printer *printer, const char *text)
{
    g_autofree char *field = text_csv_field(text, printer->separator);

    fprintf(printer->file, "%s%s", field, printer->separator);
}

static bool has_modelled_event(const struct results *results)
{
    for (uint32_t i = 0; i < results->event_count; i++) {
        if (results->events[i].modelled)
            return true;
    }
    return false;
}

static void print_columns(const struct stat_printer *printer, const struct line *line)
{
    const bool in_region = line->section->scope == SCOPE_REGION;
    g_autofree char *value = value_text(line, 6);
    g_autofree char *name =
        g_strconcat(line->event->name, in_region ? "@" : nullptr, line->section->name, nullptr);

    if (line->time)
        print_field(printer, line->time);
    if (has_label(line->section))
        print_field(printer, line->section->name);
    print_field(printer, value);
    print_field(printer, unit_of(line));
    print_field(printer, name);
    if (printer->spreads)
        fprintf(printer->file, "%.2f%%%s", mean_spread(&line->figure->count) * PERCENT,
                printer->separator);
    fprintf(printer->file, "%.0Lf%s%.2f", line->figure->running.value, printer->separator,
            percent_running(line->figure));
    /* Where perf has a derived figure and its unit. On every row, so that all are as wide. */
    if (has_modelled_event(line->results))
        fprintf(printer->file, "%s%s%s", printer->separator, printer->separator,
                line->event->modelled ? "modelled" : "");
    fputc('\n', printer->file);
}

static void add_number(json_object *object, const char *key, const char *digits)
{
    json_object_object_add(object, key,
                           json_object_new_double_s(g_ascii_strtod(digits, nullptr), digits));
}

static void add_real(json_object *object, const char *key, long double value, int decimals)
{
    g_autofree char *digits = g_strdup_printf("%.*Lf", decimals, value);

    add_number(object, key, digits);
}

/* The keys are perf's, where it has one. Its "counter-value" is a string, so "value" is added. */
static void print_json(const struct stat_printer *printer, const struct line *line)
{
    const struct section *section = line->section;
    json_object *object = json_object_new_object();
    g_autofree char *value = value_text(line, 6);

    if (line->time && g_ascii_isdigit(line->time[0]))
        add_number(object, "interval", line->time);
    if (section->scope == SCOPE_CPU)
        json_put_text(object, "cpu", section->name + strlen("CPU"));
    else if (section->scope != SCOPE_ALL)
        json_put_text(object, section->scope == SCOPE_THREAD ? "thread" : "region", section->name);
    if (section->scope == SCOPE_REGION)
        add_real(object, "calls", section->calls.value, 0);
    json_put_text(object, "counter-value", value);
    if (is_counted(line))
        add_number(object, "value", value);
    else
        json_object_object_add(object, "value", nullptr);
    json_put_text(object, "unit", unit_of(line));
    json_put_text(object, "event", line->event->name);
    json_put_flag(object, "modelled", line->event->modelled);
    if (printer->spreads)
        add_real(object, "variance", mean_spread(&line->figure->count) * PERCENT, 2);
    add_real(object, "event-runtime", line->figure->running.value, 0);
    add_real(object, "pcnt-running", percent_running(line->figure), 2);
    if (line->metric.unit) {
        add_real(object, "metric-value", line->metric.value, 6);
        json_put_text(object, "metric-unit", line->metric.unit);
    }
    add_real(object, "elapsed", line->results->elapsed.value / SECOND, 9);
    fprintf(printer->file, "%s\n",
            json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(object);
}

static bool is_for_people(const struct stat_printer *printer)
{
    return !printer->json && !printer->separator;
}

static struct widths measure_widths(const struct results *results)
{
    struct widths widths = {0, LEAST_NAME_WIDTH};

    for (uint32_t i = 0; i < results->event_count; i++) {
        g_autofree char *name = name_text(&results->events[i]);

        widths.name = MAX(widths.name, text_columns(name));
    }
    for (guint n = 0; n < results->sections->len; n++) {
        const struct section *section = results->sections->pdata[n];

        if (has_label(section))
            widths.label = MAX(widths.label, text_columns(section->name));
    }
    return widths;
}

static void print_region_heading(const struct stat_printer *printer, const struct section *section)
{
    g_autofree char *calls = text_group_digits(g_strdup_printf("%.0Lf", section->calls.value));

    fprintf(printer->file, "\n Region '%s' (%s call%s):\n\n", section->name, calls,
            strcmp(calls, "1") == 0 ? "" : "s");
}

static void print_sections(const struct stat_printer *printer, const struct results *results,
                           const char *time)
{
    const struct widths widths = measure_widths(results);

    for (guint n = 0; n < results->sections->len; n++) {
        const struct section *section = results->sections->pdata[n];

        if (section->scope == SCOPE_REGION && is_for_people(printer))
            print_region_heading(printer, section);
        for (uint32_t i = 0; i < results->event_count; i++) {
            const struct line line = {results,
                                      section,
                                      &results->events[i],
                                      &section->figures[i],
                                      metric_of(results, section, i),
                                      time};

            if (printer->json)
                print_json(printer, &line);
            else if (printer->separator)
                print_columns(printer, &line);
            else
                print_text(printer, &line, widths);
        }
    }
}

void stat_print_interval(struct stat_printer *printer, const struct results *results, uint64_t end)
{
    g_autofree char *time = g_strdup_printf("%.9Lf", end / SECOND);

    if (!printer->begun && is_for_people(printer))
        fprintf(printer->file, "#%15s %18s unit events\n", "time", "counts");
    printer->begun = true;
    print_sections(printer, results, time);
    fflush(printer->file);
}

static void print_footer(const struct stat_printer *printer, const struct results *results)
{
    const struct mean *elapsed = &results->elapsed;

    fprintf(printer->file, "\n%18.9Lf seconds time elapsed", elapsed->value / SECOND);
    if (printer->spreads)
        fprintf(printer->file, "  ( +- %5.2f%% )", mean_spread(elapsed) * PERCENT);
    fputs("\n\n", printer->file);
    for (uint32_t i = 0; i < results->event_count; i++) {
        if (results->events[i].unsupported) {
            fprintf(printer->file, " <not supported>: %s.\n\n",
                    results->cpu_model ? "this CPU lacks the event, or the virtual PMU does not "
                                         "model it (see bareperf list)"
                                       : "this CPU lacks the event (see bareperf probe)");
            return;
        }
    }
}

void stat_print_totals(struct stat_printer *printer, const struct results *results)
{
    if (!is_for_people(printer)) {
        print_sections(printer, results, printer->begun ? "summary" : nullptr);
        return;
    }
    fprintf(printer->file, "\n Performance counter stats for %s", printer->subject);
    if (results->elapsed.runs > 1)
        fprintf(printer->file, " (%" PRIu64 " runs)", results->elapsed.runs);
    fputs(":\n\n", printer->file);
    print_sections(printer, results, nullptr);
    print_footer(printer, results);
}
