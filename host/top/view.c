/* A profile that fades, and pictures of it. */
#include "host/top/view.h"

#include <inttypes.h>
#include <string.h>

#include "host/base/text.h"
#include "host/output/output.h"
#include "host/session/describe.h"

/* What is left of a sample after each refresh, as in perf. */
#define DECAY (7.0 / 8)
#define SECOND 1e9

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

struct view {
    const struct run *run;
    const char *subject;
    struct view_choice *choice;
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

struct view *view_new(const struct run *run, const char *subject, struct view_choice *choice)
{
    struct view *view = g_new(struct view, 1);

    *view = (struct view){
        .run = run,
        .subject = subject,
        .choice = choice,
        .profile = profile_new(run, &(struct profile_plan){.keys = choice->keys}),
        .picture = g_ptr_array_new_with_free_func(free_row),
    };
    return view;
}

void view_free(struct view *view)
{
    profile_free(view->profile);
    g_ptr_array_unref(view->picture);
    g_free(view);
}

static void widen_window(struct window *window, uint64_t time)
{
    if (window->start == 0)
        window->start = time;
    window->end = MAX(window->end, time);
}

void view_take_sample(void *context, const struct sample *sample)
{
    struct view *view = context;

    profile_add(view->profile, sample);
    widen_window(&view->window, sample->record->time);
    view->window.samples++;
    view->window.kernel_samples += sample->record->sample.kernel;
}

void view_take_record(void *context, const struct record *record, const char *comm,
                      const struct place *place)
{
    struct view *view = context;

    widen_window(&view->window, record->time);
    if (record->kind == RECORD_LOSS)
        view->lost += record->loss.samples;
    else if (record->kind == RECORD_THROTTLE)
        view->throttled = record->throttle > 0;
    note_fault(NULL, record, comm, place);
}

static struct picture_row *copy_row(const struct view *view, const struct row *row, guint rank)
{
    const struct key_list *keys = &view->choice->keys;
    const uint32_t events = view->run->event_count;
    struct picture_row *copy = g_malloc0(sizeof *copy + events * sizeof *copy->tallies);

    for (uint32_t i = 0; i < keys->count; i++)
        copy->cells[i] = key_text(keys->keys[i], &row->values);
    for (uint32_t i = 0; i < events; i++)
        copy->tallies[i] = row->events[i].self;
    copy->function = g_strdup(code_name(&row->values.code));
    copy->rank = rank;
    return copy;
}

void view_refresh(struct view *view)
{
    g_autoptr(GArray) rows = profile_rows(view->profile, PROFILE_ALL_EVENTS, false);

    g_ptr_array_set_size(view->picture, 0);
    for (guint i = 0; i < rows->len; i++)
        g_ptr_array_add(view->picture, copy_row(view, &g_array_index(rows, struct row, i), i));

    /* A slow target may have sent nothing since. Its last rate is then still the best guess. */
    if (view->window.end > view->window.start) {
        view->shown = view->window;
        view->window = (struct window){.start = view->window.end, .end = view->window.end};
    }
    profile_decay(view->profile, view->choice->zero ? 0 : DECAY);
}

void view_zero(struct view *view)
{
    profile_decay(view->profile, 0);
    g_ptr_array_set_size(view->picture, 0);
    view->lost = 0;
}

static void add_line(GArray *lines, GString *text, double share)
{
    const struct view_line line = {g_strchomp(g_string_free(text, false)), share};

    g_array_append_val(lines, line);
}

static GString *rate_line(const struct view *view)
{
    const struct window *window = &view->shown;
    const struct run_event *event = &view->run->events[view->choice->event];
    g_autofree char *name = text_printable(event->name, -1);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%.0f samples/s  kernel: %.1f%%  lost: %" PRIu64 "%s  event: %s%s",
                    (double)window->samples * SECOND / (double)MAX(window->end - window->start, 1),
                    (double)window->kernel_samples * PERCENT / (double)MAX(window->samples, 1),
                    view->lost, view->throttled ? "  throttled" : "", name,
                    event->modelled ? " [modelled]" : "");
    if (view->run->event_count > 1)
        g_string_append_printf(text, " (%u of %u)", view->choice->event + 1,
                               view->run->event_count);
    return text;
}

static GString *subject_line(const struct view *view)
{
    const struct bp_settings *settings = &view->run->settings;
    const struct view_choice *choice = view->choice;
    GString *text = g_string_new(view->subject);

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
    const struct view_choice *choice = context;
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

static bool is_wanted(const struct view_choice *choice, const struct picture_row *row)
{
    const char *const filter = choice->filter->str;

    if (row->tallies[choice->event].samples < MAX(choice->minimum, 1))
        return false;
    return strpbrk(filter, "*?") ? g_pattern_match_simple(filter, row->function)
                                 : strstr(row->function, filter) != NULL;
}

/* Also gives the weight of all rows, wanted or not. */
static GPtrArray *choose_rows(const struct view *view, uint64_t *weight)
{
    struct view_choice *choice = view->choice;
    GPtrArray *rows = g_ptr_array_new();

    *weight = 0;
    for (guint i = 0; i < view->picture->len; i++) {
        struct picture_row *row = view->picture->pdata[i];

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

static void add_table(GArray *lines, const struct view *view)
{
    const struct key_list *keys = &view->choice->keys;
    uint64_t weight;
    g_autoptr(GPtrArray) rows = choose_rows(view, &weight);
    GString *titles = g_string_new("Overhead   Samples");
    int widths[KEYS] = {0};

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
        const struct tally *tally = &row->tallies[view->choice->event];
        const double share = (double)tally->weight / (double)MAX(weight, 1);
        GString *text = g_string_new(NULL);

        g_string_printf(text, "%7.2f%% %9" PRIu64, share * PERCENT, tally->samples);
        for (uint32_t i = 0; i < keys->count; i++)
            append_cell(text, row->cells[i], widths[i]);
        add_line(lines, text, share);
    }
}

static void clear_line(void *line)
{
    g_free(((struct view_line *)line)->text);
}

GArray *view_lines(const struct view *view)
{
    GArray *lines = g_array_new(false, false, sizeof(struct view_line));

    g_array_set_clear_func(lines, clear_line);
    add_line(lines, rate_line(view), 0);
    add_line(lines, subject_line(view), 0);
    add_line(lines, g_string_new(NULL), 0);
    add_table(lines, view);
    return lines;
}
