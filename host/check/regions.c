/* A run's sink that keeps only the regions. */
#include "host/check/regions.h"

#include "host/base/error.h"
#include "host/session/source.h"
#include "host/stat/regions.h"
#include "host/stream/merge.h"

struct marking {
    struct figures *figures;
    const struct run *run;
    struct regions *regions;
    struct stream *stream;
    struct merge *merge;
};

static void take_record(void *context, const struct record *record, const char *comm G_GNUC_UNUSED,
                        const struct place *place G_GNUC_UNUSED)
{
    regions_take(((struct marking *)context)->regions, record);
}

static bool begin(void *context, struct run *run, struct images *images,
                  GError **error G_GNUC_UNUSED)
{
    struct marking *marking = context;

    marking->run = run;
    marking->regions = regions_new(run->event_count);
    marking->stream = stream_new(run, images, &(struct sink){marking, .record = take_record});
    marking->merge = merge_new(marking->stream);
    return true;
}

static bool take_block(void *context, const struct bp_block *block, GError **error G_GNUC_UNUSED)
{
    merge_add_block(((struct marking *)context)->merge, block, sizeof *block + block->length);
    return true;
}

static bool add_region(const struct marking *marking, const struct section *section, GError **error)
{
    for (uint32_t i = 0; i < marking->run->event_count; i++) {
        const struct figure *figure = &section->figures[i];
        const struct figure_key key = {FIGURE_REGION, marking->run->events[i].name, section->name};

        if (figure->count.runs == 0 || figure->running.value != figure->enabled.value)
            return refuse(error,
                          "%s was not counted throughout the region %s, as the CPU has too "
                          "few counters (give fewer events)",
                          key.event, key.name);
        figures_add(marking->figures, key)->count = (uint64_t)figure->count.value;
    }
    return true;
}

static bool add_regions(const struct marking *marking, GError **error)
{
    const struct loss_record *lost = &stream_totals(marking->stream)->lost;

    if (lost->other_records || lost->blocks)
        return refuse(error, "some marks of regions were lost (mark fewer, or longer ones)");
    if (regions_unended(marking->regions))
        return refuse(error, "a region was begun and never ended, so its count would be too low "
                             "(end it before its thread does)");

    struct results *results = results_new(marking->run, false);
    bool added = true;

    regions_report(marking->regions, marking->run, results);
    for (guint i = 0; added && i < results->sections->len; i++)
        added = add_region(marking, results->sections->pdata[i], error);
    results_free(results);
    return added;
}

static bool end(void *context, GError **error)
{
    struct marking *marking = context;

    merge_flush(marking->merge);

    const bool added = marking->run->outcome || add_regions(marking, error);

    merge_free(marking->merge);
    stream_free(marking->stream);
    regions_free(marking->regions);
    return added;
}

bool regions_measure(const struct benchmark *benchmark, struct figures *figures, GError **error)
{
    struct measure_options options = benchmark->options.measure;
    struct marking marking = {figures};

    options.outside = (struct outside_options){0};
    options.counting = true;
    options.chains = false;
    options.repeated = true;

    const int status =
        source_run(&options, benchmark->command,
                   &(struct run_sink){&marking, begin, take_block, NULL, end}, error);

    return !*error && (status == STATUS_OK ||
                       lose_target(error, "%s ended with status %d when its regions were counted",
                                   benchmark->command[0], status));
}
