/* A run's sink that sums the samples of --exact by function. */
#include "host/outside/exact.h"

#include "host/session/decoding.h"
#include "host/symbols/fold.h"

struct summing {
    struct exact_counts *counts;
    GHashTable *by_name;  /* over all machines */
    GHashTable *by_place; /* of the present one */
    const struct run *run;
};

static void free_function(void *data)
{
    struct exact_function *function = data;

    g_free(function->name);
    g_free(function->image);
    g_free(function);
}

static void add_file(GPtrArray *files, struct image *image)
{
    const struct object *code = image && image_find_files(image) ? image->code : NULL;

    if (code && !g_ptr_array_find_with_equal_func(files, code->path, g_str_equal, NULL))
        g_ptr_array_add(files, g_strdup(code->path));
}

static struct exact_function *function_at(struct summing *summing, const struct place *place)
{
    struct exact_function *function = g_hash_table_lookup(summing->by_place, place);

    if (function)
        return function;

    g_autofree char *name = fold_function_name(place_symbol_name(place));
    g_autofree char *key = g_strjoin("\n", place_image_name(place), name, NULL);

    function = g_hash_table_lookup(summing->by_name, key);
    if (!function) {
        function = g_new0(struct exact_function, 1);
        function->name = g_steal_pointer(&name);
        function->image = g_strdup(place_image_name(place));
        g_ptr_array_add(summing->counts->functions, function);
        add_file(summing->counts->files, place->image);
        g_hash_table_insert(summing->by_name, g_steal_pointer(&key), function);
    }
    g_hash_table_insert(summing->by_place, (void *)place, function);
    return function;
}

static void add_sample(void *context, const struct sample *sample)
{
    struct summing *summing = context;
    const struct sample_record *raw = &sample->record->sample;
    g_autoptr(GPtrArray) credited = g_ptr_array_sized_new(sample->frame_count);

    function_at(summing, sample->frames[0].place)->self[raw->event] += raw->period;
    for (uint32_t i = 0; i < sample->frame_count; i++) {
        struct exact_function *function = function_at(summing, sample->frames[i].place);

        if (g_ptr_array_find(credited, function, NULL))
            continue;
        g_ptr_array_add(credited, function);
        function->total[raw->event] += raw->period;
    }
}

static bool begin(void *context, const struct run *run, struct sink *sink,
                  GError **error G_GNUC_UNUSED)
{
    struct summing *summing = context;

    summing->run = run;
    summing->by_place = g_hash_table_new(NULL, NULL);
    *sink = (struct sink){summing, add_sample, .chains = true};
    return true;
}

static bool end(void *context, struct stream *stream, GError **error)
{
    struct summing *summing = context;
    const struct totals *totals = stream_totals(stream);
    json_object *description = run_to_json(summing->run);

    for (uint32_t i = 0; i < summing->run->event_count; i++)
        summing->counts->totals[i] += totals->events[i].counts.count;
    summing->counts->cut_chains |= totals->cut_chains != 0;
    summing->counts->lost |=
        !totals->counted || totals->lost.samples || totals->lost.blocks || totals->bad_records;
    g_hash_table_unref(summing->by_place);
    g_clear_pointer(&summing->counts->run, run_free);
    summing->counts->run = run_from_json(description, error);
    json_object_put(description);
    return summing->counts->run != NULL;
}

static int compare_functions(const void *left, const void *right)
{
    const struct exact_function *a = *(const struct exact_function *const *)left;
    const struct exact_function *b = *(const struct exact_function *const *)right;
    const int by_image = strcmp(a->image, b->image);

    return by_image ? by_image : strcmp(a->name, b->name);
}

static struct exact_counts *counts_new(void)
{
    struct exact_counts *counts = g_new0(struct exact_counts, 1);

    counts->functions = g_ptr_array_new_with_free_func(free_function);
    counts->files = g_ptr_array_new_with_free_func(g_free);
    return counts;
}

int exact_count(const struct measure_options *options, char **command, struct exact_counts **counts,
                GError **error)
{
    struct measure_options exactly = *options;
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct summing summing = {counts_new(), by_name};
    struct decoding decoding = {&summing, begin, .end = end};
    const struct run_sink sink = decoding_sink(&decoding);

    *counts = summing.counts;
    exactly.outside.exact = true;

    const int status = outside_run(&exactly, command, &sink, &summing.counts->account, error);

    g_ptr_array_sort(summing.counts->functions, compare_functions);
    if (!summing.counts->run)
        g_clear_pointer(counts, exact_counts_free);
    return status;
}

void exact_counts_free(struct exact_counts *counts)
{
    g_clear_pointer(&counts->run, run_free);
    g_ptr_array_unref(counts->functions);
    g_ptr_array_unref(counts->files);
    g_free(counts->account.qemu);
    g_free(counts->account.qemu_arguments);
    g_free(counts);
}
