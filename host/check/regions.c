/* A run's sink that keeps only the regions. */
#include "host/check/regions.h"

#include "host/base/error.h"
#include "host/session/decoding.h"
#include "host/stat/regions.h"

struct marking {
    struct figures *figures;
    const struct run *run;
    struct regions *regions;
};

static void take_record(void *context, const struct record *record, const char *,
                        const struct place *)
{
    regions_take(((struct marking *)context)->regions, record);
}

static bool begin(void *context, const struct run *run, struct sink *sink, GError **)
{
    struct marking *marking = context;

    marking->run = run;
    marking->regions = regions_new(run->event_count);
    *sink = (struct sink){marking, .record = take_record};
    return true;
}

static bool is_ambiguous(const GPtrArray *sections, const struct section *section, const char *bare)
{
    for (guint i = 0; i < sections->len; i++) {
        const struct section *other = sections->pdata[i];
        g_autofree char *other_bare = g_strstrip(g_strdup(other->name));

        if (other != section && g_str_equal(other_bare, bare))
            return true;
    }
    return !*bare;
}

/* A line loses the blanks around a name, so they are escaped where it cannot do without them. */
static char *name_of(const GPtrArray *sections, const struct section *section)
{
    g_autofree char *bare = g_strstrip(g_strdup(section->name));
    GString *name = g_string_new(section->name);

    if (!g_str_equal(bare, section->name) && is_ambiguous(sections, section, bare))
        g_string_replace(name, " ", "\\x20", 0);
    return g_string_free(name, false);
}

static bool add_region(const struct marking *marking, const GPtrArray *sections, guint index,
                       GError **error)
{
    const struct section *section = sections->pdata[index];
    g_autofree char *name = name_of(sections, section);

    for (uint32_t i = 0; i < marking->run->event_count; i++) {
        const struct figure *figure = &section->figures[i];
        const struct figure_key key = {FIGURE_REGION, marking->run->events[i].name, name};

        if (figure->count.runs == 0 || figure->running.value != figure->enabled.value)
            return refuse(error,
                          "%s was not counted throughout the region %s, as the CPU has too "
                          "few counters (give fewer events)",
                          key.event, key.name);
        figures_add(marking->figures, key)->count = (uint64_t)figure->count.value;
    }
    return true;
}

static bool add_regions(const struct marking *marking, const struct loss_record *lost,
                        GError **error)
{
    if (lost->other_records || lost->blocks)
        return refuse(error, "some marks of regions were lost (mark fewer, or longer ones)");
    if (regions_unended(marking->regions))
        return refuse(error, "a region was begun and never ended, so its count would be too low "
                             "(end it before its thread does)");

    struct results *results = results_new(marking->run, false);
    bool added = true;

    regions_report(marking->regions, marking->run, results);
    for (guint i = 0; added && i < results->sections->len; i++)
        added = add_region(marking, results->sections, i, error);
    results_free(results);
    return added;
}

static bool end(void *context, struct stream *stream, GError **error)
{
    struct marking *marking = context;
    const bool added =
        marking->run->outcome || add_regions(marking, &stream_totals(stream)->lost, error);

    regions_free(marking->regions);
    return added;
}

bool regions_measure(const struct benchmark *benchmark, struct figures *figures, GError **error)
{
    struct measure_options options = benchmark->options.measure;
    struct marking marking = {figures};
    struct decoding decoding = {&marking, begin, .end = end};
    const struct run_sink sink = decoding_sink(&decoding);

    options.outside = (struct outside_options){};
    options.counting = true;
    options.chains = false;
    options.repeated = true;

    const int status = source_run(&options, benchmark->command, &sink, error);

    return !*error && (status == STATUS_OK ||
                       lose_target(error, "%s ended with status %d when its regions were counted",
                                   benchmark->command[0], status));
}
