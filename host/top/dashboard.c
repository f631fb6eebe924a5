/* A profile that fades, and pictures of it. */
#include "host/top/dashboard.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/text.h"
#include "host/output/output.h"
#include "host/session/notes.h"

/* What is left of a sample after each refresh, as in perf. */
constexpr double DECAY = 7.0 / 8;
constexpr double SECOND = 1e9;

enum {
    PERCENT = 100,
    WIDEST_INNER_COLUMN = 32,
};

/* The samples between two refreshes. Times are the target's, in nanoseconds. */
struct window {
    uint64_t start;
    uint64_t end;
    uint64_t samples;
    uint64_t kernel_samples;
};

struct picture_row {
    char *cells[KEYS];
    char *function;
    guint rank; /* among equals */
    struct tally tallies[];
};

struct dashboard {
    const struct run *run;
    const char *subject;
    struct dashboard_choice *choice;
    struct profile *profile;
    struct window window;
    uint64_t lost;
    bool throttled;

    /* As of the last refresh. */
    GPtrArray *picture;
    struct window shown;
};

static void free_row(void *pointer)
{
    struct picture_row *row = pointer;

    for (unsigned i = 0; i < KEYS; i++)
        g_free(row->cells[i]);
    g_free(row->function);
    g_free(row);
}

struct dashboard *dashboard_new(const struct run *run, const char *subject,
                                struct dashboard_choice *choice)
{
    struct dashboard *dashboard = g_new(struct dashboard, 1);

    *dashboard = (struct dashboard){
        .run = run,
        .subject = subject,
        .choice = choice,
        .profile = profile_new(run, &(struct profile_plan){.keys = choice->keys}),
        .picture = g_ptr_array_new_with_free_func(free_row),
    };
    return dashboard;
}

void dashboard_free(struct dashboard *dashboard)
{
    profile_free(dashboard->profile);
    g_ptr_array_unref(dashboard->picture);
    g_free(dashboard);
}

static void widen_window(struct window *window, uint64_t time)
{
    if (window->start == 0)
        window->start = time;
    window->end = MAX(window->end, time);
}

bool dashboard_needs_addresses(const struct dashboard *dashboard)
{
    return profile_needs_addresses(dashboard->profile);
}

void dashboard_take_sample(void *context, const struct sample *sample)
{
    struct dashboard *dashboard = context;

    profile_add(dashboard->profile, sample);
    widen_window(&dashboard->window, sample->record->time);
    dashboard->window.samples += sample->count;
    dashboard->window.kernel_samples += sample->record->sample.kernel ? sample->count : 0;
}

void dashboard_take_record(void *context, const struct record *record, const char *comm,
                           const struct place *place)
{
    struct dashboard *dashboard = context;

    widen_window(&dashboard->window, record->time);
    if (record->kind == RECORD_LOSS)
        dashboard->lost += record->loss.samples;
    else if (record->kind == RECORD_THROTTLE)
        dashboard->throttled = record->throttle > 0;
    note_fault(nullptr, record, comm, place);
}

static struct picture_row *copy_row(const struct dashboard *dashboard, const struct row *row,
                                    guint rank)
{
    const struct key_list *keys = &dashboard->choice->keys;
    const uint32_t events = dashboard->run->event_count;
    struct picture_row *copy = g_malloc0(sizeof *copy + events * sizeof *copy->tallies);

    for (uint32_t i = 0; i < keys->count; i++)
        copy->cells[i] = key_text(keys->keys[i], &row->values);
    for (uint32_t i = 0; i < events; i++)
        copy->tallies[i] = row->events[i].self;
    copy->function = g_strdup(code_name(row->values.code));
    copy->rank = rank;
    return copy;
}

void dashboard_refresh(struct dashboard *dashboard)
{
    g_autoptr(GArray) rows = profile_rows(dashboard->profile, PROFILE_ALL_EVENTS, false);

    g_ptr_array_set_size(dashboard->picture, 0);
    for (guint i = 0; i < rows->len; i++)
        g_ptr_array_add(dashboard->picture,
                        copy_row(dashboard, &g_array_index(rows, struct row, i), i));

    /* A slow target may have sent nothing since. Its last rate is then still the best guess. */
    if (dashboard->window.end > dashboard->window.start) {
        dashboard->shown = dashboard->window;
        dashboard->window =
            (struct window){.start = dashboard->window.end, .end = dashboard->window.end};
    }
    profile_decay(dashboard->profile, dashboard->choice->zero ? 0 : DECAY);
}

void dashboard_zero(struct dashboard *dashboard)
{
    profile_decay(dashboard->profile, 0);
    g_ptr_array_set_size(dashboard->picture, 0);
    dashboard->lost = 0;
}

static void add_line(GArray *lines, GString *text, double share)
{
    const struct dashboard_line line = {g_strchomp(g_string_free(text, false)), share};

    g_array_append_val(lines, line);
}

static GString *rate_line(const struct dashboard *dashboard)
{
    const struct window *window = &dashboard->shown;
    const struct run_event *event = &dashboard->run->events[dashboard->choice->event];
    g_autofree char *name = text_printable(event->name, -1);
    GString *text = g_string_new(nullptr);

    g_string_printf(text, "%.0f samples/s  kernel: %.1f%%  lost: %" PRIu64 "%s  event: %s%s",
                    (double)window->samples * SECOND / (double)MAX(window->end - window->start, 1),
                    (double)window->kernel_samples * PERCENT / (double)MAX(window->samples, 1),
                    dashboard->lost, dashboard->throttled ? "  throttled" : "", name,
                    event->modelled ? " [modelled]" : "");
    if (dashboard->run->event_count > 1)
        g_string_append_printf(text, " (%u of %u)", dashboard->choice->event + 1,
                               dashboard->run->event_count);
    return text;
}

static GString *subject_line(const struct dashboard *dashboard)
{
    const struct bp_settings *settings = &dashboard->run->settings;
    const struct dashboard_choice *choice = dashboard->choice;
    GString *text = g_string_new(dashboard->subject);

    if (settings->pid_count + settings->tid_count > 0)
        g_string_append(text,
                        settings->flags & BP_INHERIT ? ", with children" : ", without children");
    g_string_append_printf(text, "  order: %s",
                           choice->order ? key_name(choice->keys.keys[choice->order - 1])
                                         : "overhead");
    if (choice->filter->len > 0) {
        g_autofree char *filter = text_printable(choice->filter->str, -1);

        g_string_append_printf(text, "  filter: %s", filter);
    }
    return text;
}

static int compare_rows(const void *first, const void *second, void *context)
{
    const struct dashboard_choice *choice = context;
    const struct picture_row *a = *(struct picture_row *const *)first;
    const struct picture_row *b = *(struct picture_row *const *)second;
    const uint64_t a_weight = a->tallies[choice->event].weight;
    const uint64_t b_weight = b->tallies[choice->event].weight;
    const int by_text =
        choice->order ? strverscmp(a->cells[choice->order - 1], b->cells[choice->order - 1]) : 0;

    if (by_text != 0)
        return by_text;
    if (a_weight != b_weight)
        return a_weight > b_weight ? -1 : 1;
    return a->rank < b->rank ? -1 : 1;
}

static bool is_wanted(const struct dashboard_choice *choice, const struct picture_row *row)
{
    const char *const filter = choice->filter->str;

    if (row->tallies[choice->event].samples < MAX(choice->minimum, 1))
        return false;
    return strpbrk(filter, "*?") ? g_pattern_match_simple(filter, row->function)
                                 : strstr(row->function, filter) != nullptr;
}

/* Also gives the weight of all rows, wanted or not. */
static GPtrArray *choose_rows(const struct dashboard *dashboard, uint64_t *weight)
{
    struct dashboard_choice *choice = dashboard->choice;
    GPtrArray *rows = g_ptr_array_new();

    *weight = 0;
    for (guint i = 0; i < dashboard->picture->len; i++) {
        struct picture_row *row = dashboard->picture->pdata[i];

        *weight += row->tallies[choice->event].weight;
        if (is_wanted(choice, row))
            g_ptr_array_add(rows, row);
    }
    g_ptr_array_sort_with_data(rows, compare_rows, choice);
    if (choice->rows && rows->len > choice->rows)
        g_ptr_array_set_size(rows, (int)choice->rows);
    return rows;
}

static void append_cell(GString *text, const char *cell, int width)
{
    const int padding = width - text_columns(cell);

    g_string_append_printf(text, "  %s%*s", cell, MAX(padding, 0), "");
}

static void add_table(GArray *lines, const struct dashboard *dashboard)
{
    const struct key_list *keys = &dashboard->choice->keys;
    uint64_t weight;
    g_autoptr(GPtrArray) rows = choose_rows(dashboard, &weight);
    GString *titles = g_string_new("Overhead   Samples");
    int widths[KEYS] = {};

    for (uint32_t i = 0; i < keys->count; i++) {
        widths[i] = text_columns(key_title(keys->keys[i]));
        for (guint n = 0; n < rows->len; n++) {
            const int width = text_columns(((struct picture_row *)rows->pdata[n])->cells[i]);

            widths[i] = CLAMP(width, widths[i], WIDEST_INNER_COLUMN);
        }
        append_cell(titles, key_title(keys->keys[i]), widths[i]);
    }
    add_line(lines, titles, 0);
    for (guint n = 0; n < rows->len; n++) {
        const struct picture_row *row = rows->pdata[n];
        const struct tally *tally = &row->tallies[dashboard->choice->event];
        const double share = (double)tally->weight / (double)MAX(weight, 1);
        GString *text = g_string_new(nullptr);

        g_string_printf(text, "%7.2f%% %9" PRIu64, share * PERCENT, tally->samples);
        for (uint32_t i = 0; i < keys->count; i++)
            append_cell(text, row->cells[i], widths[i]);
        add_line(lines, text, share);
    }
}

static void clear_line(void *line)
{
    g_free(((struct dashboard_line *)line)->text);
}

GArray *dashboard_lines(const struct dashboard *dashboard)
{
    GArray *lines = g_array_new(false, false, sizeof(struct dashboard_line));

    g_array_set_clear_func(lines, clear_line);
    add_line(lines, rate_line(dashboard), 0);
    add_line(lines, subject_line(dashboard), 0);
    add_line(lines, g_string_new(nullptr), 0);
    add_table(lines, dashboard);
    return lines;
}
