/* Chooses samples by event, task, code and time. */
#include "host/analysis/filter.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "host/base/error.h"

#define FILTER(name, letter, kind, field, ...) \
    OPTION(name, letter, kind, struct filter_choice, field, __VA_ARGS__)

const struct option_spec filter_options[] = {
    FILTER("event", 'e', OPTION_TEXT, event, "EVENT", "only this event"),
    FILTER("comms", 'c', OPTION_TEXTS, comms, "NAME,...", "only these tasks; * and ? are wild"),
    FILTER("comm", 0, OPTION_TEXTS, comms, "NAME,...", nullptr),
    FILTER("pid", 0, OPTION_NUMBERS, pids, "PID,...", "only these processes"),
    FILTER("tid", 0, OPTION_NUMBERS, tids, "TID,...", "only these threads"),
    FILTER("cpu", 'C', OPTION_NUMBERS, cpus, "CPU,...", "only these CPUs"),
    FILTER("dsos", 'd', OPTION_TEXTS, images, "NAME,...", "only samples in these images"),
    FILTER("dso", 0, OPTION_TEXTS, images, "NAME,...", nullptr),
    FILTER("symbols", 'S', OPTION_TEXTS, symbols, "NAME,...", "only samples in these functions"),
    FILTER("under", 0, OPTION_TEXTS, callers, "NAME,...",
           "only samples in these functions or in what they call"),
    FILTER("lines", 0, OPTION_TEXTS, lines, "FILE[:LINE],...", "only samples at this source"),
    FILTER("mode", 0, OPTION_CHOICE, mode, "any|user|kernel", "only samples in this mode"),
    FILTER("time", 0, OPTION_TEXT, time, "START,STOP",
           "only this stretch, in seconds as script shows them; either may be left out"),
    FILTER("no-idle", 0, OPTION_SET, no_idle, nullptr, "leave out the time that a CPU was halted"),
    {},
};

/* What the patterns say of a place. */
enum verdict {
    JUDGED = 1 << 0,
    GOOD_LEAF = 1 << 1,
    GOOD_CALLER = 1 << 2,
};

/* A nullptr list of patterns or set of numbers takes everything. */
struct filter {
    const struct filter_choice *choice;
    int event;
    uint64_t start;
    uint64_t stop;
    GPtrArray *comms;
    GPtrArray *images;
    GPtrArray *symbols;
    GPtrArray *callers;
    GPtrArray *lines;
    GHashTable *pids;
    GHashTable *tids;
    GHashTable *cpus;
    const char *last_comm;
    bool last_comm_taken;
    GArray *verdicts; /* a byte for each place */
    uint64_t offered;
    uint64_t taken;
};

/* Each value is a list, and also a name by itself: C++ names have commas in them. */
static GPtrArray *patterns_of(const GPtrArray *values)
{
    if (!values)
        return nullptr;

    GPtrArray *patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_pattern_spec_free);

    for (guint i = 0; i < values->len; i++) {
        g_auto(GStrv) words = g_strsplit(values->pdata[i], ",", -1);

        g_ptr_array_add(patterns, g_pattern_spec_new(values->pdata[i]));
        for (char **word = words; *word; word++)
            g_ptr_array_add(patterns, g_pattern_spec_new(g_strstrip(*word)));
    }
    return patterns;
}

static GHashTable *set_of(const GArray *numbers)
{
    if (!numbers)
        return nullptr;

    GHashTable *set = g_hash_table_new(nullptr, nullptr);

    for (guint i = 0; i < numbers->len; i++)
        g_hash_table_add(set, GUINT_TO_POINTER(g_array_index(numbers, uint32_t, i)));
    return set;
}

static bool parse_seconds(const char *text, uint64_t *nanoseconds)
{
    const double latest = 1e10; /* still fits in 64 bits of nanoseconds */
    char *end;

    if (text[0] == '\0')
        return true;

    const double seconds = g_ascii_strtod(text, &end);

    if (*end != '\0' || !(seconds >= 0 && seconds <= latest))
        return false;
    *nanoseconds = (uint64_t)round(seconds * 1e9);
    return true;
}

/* script cuts a time down to six decimals. As a STOP, such a time takes in all that shows as it. */
static uint64_t hidden_nanoseconds(const char *stop)
{
    return g_regex_match_simple("\\.[0-9]{6}$", stop, G_REGEX_RAW, 0) ? 999 : 0;
}

static bool parse_time(struct filter *filter, const char *text, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, ",", -1);

    if (g_strv_length(ends) != 2 || !parse_seconds(g_strstrip(ends[0]), &filter->start) ||
        !parse_seconds(g_strstrip(ends[1]), &filter->stop))
        return refuse(error, "--time: '%s' is no range of seconds (write 0.5,1.25 or 0.5, or ,2)",
                      text);
    filter->stop += hidden_nanoseconds(ends[1]);
    return filter->start <= filter->stop ||
           refuse(error, "--time: '%s' ends before it starts (write START,STOP)", text);
}

struct filter *filter_new(const struct filter_choice *choice, const struct run *run, GError **error)
{
    struct filter *filter = g_new(struct filter, 1);

    *filter = (struct filter){
        .choice = choice,
        .event = choice->event ? run_find_event(run, choice->event, error) : -1,
        .stop = UINT64_MAX,
        .comms = patterns_of(choice->comms),
        .images = patterns_of(choice->images),
        .symbols = patterns_of(choice->symbols),
        .callers = patterns_of(choice->callers),
        .lines = patterns_of(choice->lines),
        .pids = set_of(choice->pids),
        .tids = set_of(choice->tids),
        .cpus = set_of(choice->cpus),
        .verdicts = g_array_new(false, true, sizeof(uint8_t)),
    };
    if ((choice->event && filter->event < 0) ||
        (choice->time && !parse_time(filter, choice->time, error))) {
        filter_free(filter);
        return nullptr;
    }
    return filter;
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    g_clear_pointer(&filter->comms, g_ptr_array_unref);
    g_clear_pointer(&filter->images, g_ptr_array_unref);
    g_clear_pointer(&filter->symbols, g_ptr_array_unref);
    g_clear_pointer(&filter->callers, g_ptr_array_unref);
    g_clear_pointer(&filter->lines, g_ptr_array_unref);
    g_clear_pointer(&filter->pids, g_hash_table_unref);
    g_clear_pointer(&filter->tids, g_hash_table_unref);
    g_clear_pointer(&filter->cpus, g_hash_table_unref);
    g_array_unref(filter->verdicts);
    g_free(filter);
}

int filter_event(const struct filter *filter)
{
    return filter->event;
}

bool filter_needs_chains(const struct filter *filter)
{
    return filter->callers != nullptr;
}

bool filter_needs_lines(const struct filter *filter)
{
    return filter->lines != nullptr;
}

static bool matches(const GPtrArray *patterns, const char *name)
{
    for (guint i = 0; patterns && i < patterns->len; i++) {
        if (g_pattern_spec_match_string(patterns->pdata[i], name))
            return true;
    }
    return !patterns;
}

static bool matches_source(const GPtrArray *patterns, const struct place *place)
{
    if (!patterns)
        return true;
    for (const struct source_line *line = place_source(place); line; line = line->outer) {
        g_autofree char *file = g_strndup(line->text, strrchr(line->text, ':') - line->text);

        if (matches(patterns, line->text) || matches(patterns, file))
            return true;
    }
    return false;
}

static enum verdict judge(struct filter *filter, const struct place *place)
{
    if (place->id >= filter->verdicts->len)
        g_array_set_size(filter->verdicts, place->id + 1);

    uint8_t *verdict = &g_array_index(filter->verdicts, uint8_t, place->id);

    if (*verdict & JUDGED)
        return *verdict;
    *verdict = JUDGED;
    if ((matches(filter->images, place_image_name(place)) ||
         (place->image && matches(filter->images, place->image->path))) &&
        matches(filter->symbols, place_symbol_name(place)) && matches_source(filter->lines, place))
        *verdict |= GOOD_LEAF;
    if (matches(filter->callers, place_symbol_name(place)))
        *verdict |= GOOD_CALLER;
    return *verdict;
}

static bool contains(GHashTable *set, uint32_t number)
{
    return !set || g_hash_table_contains(set, GUINT_TO_POINTER(number));
}

bool filter_takes_record(struct filter *filter, const struct record *record, const char *comm)
{
    if (comm != filter->last_comm) {
        filter->last_comm = comm;
        filter->last_comm_taken = matches(filter->comms, comm);
    }
    return filter->last_comm_taken && record->time >= filter->start &&
           record->time <= filter->stop && contains(filter->pids, record->task.pid) &&
           contains(filter->tids, record->task.tid) && contains(filter->cpus, record->cpu);
}

static bool takes_code(struct filter *filter, const struct sample *sample)
{
    if ((filter->images || filter->symbols || filter->lines) &&
        !(judge(filter, sample->frames[0].place) & GOOD_LEAF))
        return false;
    for (uint32_t i = 0; filter->callers && i < sample->frame_count; i++) {
        if (judge(filter, sample->frames[i].place) & GOOD_CALLER)
            return true;
    }
    return !filter->callers;
}

bool filter_takes(struct filter *filter, const struct sample *sample)
{
    const struct sample_record *raw = &sample->record->sample;
    const struct filter_choice *choice = filter->choice;
    const bool takes = (filter->event < 0 || raw->event == (uint32_t)filter->event) &&
                       choice->mode != (raw->kernel ? MODE_USER : MODE_KERNEL) &&
                       !(choice->no_idle && (raw->parts & BP_MASK_HALTED)) &&
                       filter_takes_record(filter, sample->record, sample->comm) &&
                       takes_code(filter, sample);

    filter->offered += sample->count;
    filter->taken += takes;
    return takes;
}

void filter_warn(const struct filter *filter)
{
    if (filter->offered != 0 && filter->taken == 0)
        warning("none of the %" PRIu64 " samples passes the filters (names match whole; "
                "* and ? are wild)",
                filter->offered);
}
