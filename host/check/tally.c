/* A run's sink that sums the samples of --exact by function, by way of a tree of its calls. */
#include "host/check/tally.h"

#include "host/check/calls.h"
#include "host/check/jumps.h"
#include "host/events/parse.h"
#include "host/session/decoding.h"
#include "host/symbols/fold.h"

/* The event that has a sample for every jump that ran. It is counted even if it is not wanted. */
#define WITNESS "instructions"

/* An instruction that may leave its function. */
struct way_out {
    enum jump_kind kind;
    struct tally_function *to;
    bool to_start;
    uint64_t site; /* of a JUMP_CALL */
};

struct summing {
    struct tally *tally;
    uint32_t witness;    /* its index among the events */
    GHashTable *by_name; /* over all machines */
    bool merges_images;  /* so that a stub and the system call of its name count once */

    /* Of the present machine. */
    const struct run *run;
    GHashTable *by_symbol; /* or by image, for code that has none */
    GHashTable *ways_out;  /* by place */
    struct calls *calls;
};

static void free_function(void *data)
{
    struct tally_function *function = data;

    g_free(function->name);
    g_free(function->image);
    g_ptr_array_unref(function->files);
    g_free(function);
}

static void add_file(GPtrArray *files, const char *path)
{
    if (!g_ptr_array_find_with_equal_func(files, path, g_str_equal, nullptr))
        g_ptr_array_add(files, g_strdup(path));
}

static struct tally_function *function_named(struct summing *summing, const struct place *place)
{
    g_autofree char *name = fold_function_name(place_symbol_name(place));
    g_autofree char *key =
        g_strjoin("\n", summing->merges_images ? "" : place_image_name(place), name, nullptr);
    struct tally_function *function = g_hash_table_lookup(summing->by_name, key);
    struct image *image = place->image;

    if (!function) {
        function = g_new0(struct tally_function, 1);
        function->name = g_steal_pointer(&name);
        function->image = g_strdup(place_image_name(place));
        function->files = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(summing->tally->functions, function);
        g_hash_table_insert(summing->by_name, g_steal_pointer(&key), function);
    }
    if (image && image_find_files(image) && image->code)
        add_file(function->files, image->code->path);
    return function;
}

static struct tally_function *function_at(struct summing *summing, const struct place *place)
{
    void *const key = place->symbol ? (void *)place->symbol : (void *)place->image;
    struct tally_function *function = g_hash_table_lookup(summing->by_symbol, key);

    if (!function) {
        function = function_named(summing, place);
        g_hash_table_insert(summing->by_symbol, key, function);
    }
    return function;
}

static struct place place_in(struct image *image, uint64_t address)
{
    return (struct place){
        .image = image, .symbol = image_symbol_at(image, address), .address = address};
}

static bool is_start(const struct place *place)
{
    return place->symbol && place->address == place->symbol->start;
}

static const struct way_out *way_out_at(struct summing *summing, const struct place *place)
{
    struct way_out *way = g_hash_table_lookup(summing->ways_out, place);

    if (way)
        return way;

    const struct jump jump = jump_at(place);

    way = g_new0(struct way_out, 1);
    way->kind = jump.kind;
    way->site = jump.target;
    if (jump.kind == JUMP_ALWAYS || jump.kind == JUMP_PERHAPS) {
        const struct place target = place_in(place->image, jump.target);

        way->to = function_at(summing, &target);
        way->to_start = is_start(&target);
    }
    g_hash_table_insert(summing->ways_out, (void *)place, way);
    return way;
}

static void follow_jump(struct summing *summing, struct stay *stay, const struct place *place,
                        uint64_t runs)
{
    const struct way_out *way = way_out_at(summing, place);

    stay->starts += is_start(place) ? runs : 0;
    stay->exits_anywhere |= way->kind == JUMP_ANYWHERE;
    if (way->to && !g_slist_find(stay->exits, way->to))
        stay->exits = g_slist_prepend(stay->exits, way->to);
    if (way->kind == JUMP_ALWAYS && way->to_start)
        calls_stay(summing->calls, stay->call, way->to)->arrivals += runs;
    if (way->kind == JUMP_CALL)
        calls_mark_cycle(stay, place->image, way->site);
}

static struct call *call_from(struct summing *summing, struct stay *caller,
                              const struct frame *frame, bool interrupt)
{
    struct call *call = calls_enter(summing->calls, caller, frame->place, interrupt);
    uint64_t address;

    if (!call->stays && frame->is_return && jump_of_call(frame->place, &address)) {
        const struct place target = place_in(frame->place->image, address);

        call->callee = function_at(summing, &target);
    }
    return call;
}

/* Each frame that is no return address begins one of the chain's contexts. */
static struct stay *stay_of(struct summing *summing, const struct sample *sample)
{
    const struct chain_context *contexts = sample->record->sample.contexts;
    struct call *call = calls_enter(summing->calls, nullptr, nullptr, false);
    uint32_t context = 0;

    for (uint32_t i = 1; i < sample->frame_count; i++)
        context += !sample->frames[i].is_return;
    for (const struct frame *frame = sample->frames + sample->frame_count - 1;; frame--) {
        struct stay *stay = calls_stay(summing->calls, call, function_at(summing, frame->place));

        if (frame == sample->frames)
            return stay;

        const uint32_t flags = frame->is_return ? 0 : contexts[context--].flags;

        call = call_from(summing, stay, frame, flags & BP_CONTEXT_BYSTANDER);
    }
}

static void add_sample(void *context, const struct sample *sample)
{
    struct summing *summing = context;
    const struct sample_record *raw = &sample->record->sample;
    struct stay *stay = stay_of(summing, sample);

    stay->own[raw->event] += raw->period;
    if (raw->event == summing->witness)
        follow_jump(summing, stay, sample->frames[0].place, raw->period);
}

static bool begin(void *context, const struct run *run, struct sink *sink, GError **)
{
    struct summing *summing = context;

    summing->run = run;
    summing->by_symbol = g_hash_table_new(nullptr, nullptr);
    summing->ways_out = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    summing->calls = calls_new(run->event_count);
    *sink = (struct sink){summing, add_sample, .chains = true};
    return true;
}

static void sum_functions(struct summing *summing)
{
    const GPtrArray *functions = summing->tally->functions;

    for (guint i = 0; i < functions->len; i++)
        ((struct tally_function *)functions->pdata[i])->credited = nullptr;
    calls_credit(summing->calls);
    calls_free(summing->calls);
    g_hash_table_unref(summing->ways_out);
    g_hash_table_unref(summing->by_symbol);
}

static bool end(void *context, struct stream *stream, GError **error)
{
    struct summing *summing = context;
    struct tally *tally = summing->tally;
    const struct totals *totals = stream_totals(stream);
    json_object *description = run_to_json(summing->run);

    sum_functions(summing);
    for (uint32_t i = 0; i < summing->run->event_count; i++)
        tally->totals[i] += totals->events[i].counts.count;
    tally->cut_chains |= totals->cut_chains != 0;
    tally->lost |=
        !totals->counted || totals->lost.samples || totals->lost.blocks || totals->bad_records;
    g_clear_pointer(&tally->run, run_free);
    tally->run = run_from_json(description, error);
    json_object_put(description);
    return tally->run != nullptr;
}

static int compare_functions(const void *left, const void *right)
{
    const struct tally_function *a = *(const struct tally_function *const *)left;
    const struct tally_function *b = *(const struct tally_function *const *)right;
    const int by_image = strcmp(a->image, b->image);

    return by_image ? by_image : strcmp(a->name, b->name);
}

static void choose_witness(struct summing *summing, struct measure_options *options)
{
    __attribute__((cleanup(events_clear))) struct event_list list = events_outline(options->events);

    summing->tally->event_count = list.count;
    summing->witness = events_find(&list, WITNESS);
    if (summing->witness == list.count || list.definitions[summing->witness]) {
        summing->witness = list.count;
        options->more_events = WITNESS;
    }
}

int tally_run(const struct measure_options *options, char **command, struct tally **tally,
              GError **error)
{
    struct measure_options exactly = *options;
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    struct summing summing = {g_new0(struct tally, 1), .by_name = by_name,
                              .merges_images = options->outside.vm};
    struct decoding decoding = {&summing, begin, .end = end};
    const struct run_sink sink = decoding_sink(&decoding);

    *tally = summing.tally;
    summing.tally->functions = g_ptr_array_new_with_free_func(free_function);
    exactly.outside.exact = true;
    exactly.chains = true;
    choose_witness(&summing, &exactly);

    const int status = outside_run(&exactly, command, &sink, &summing.tally->account, error);

    g_ptr_array_sort(summing.tally->functions, compare_functions);
    if (!summing.tally->run)
        g_clear_pointer(tally, tally_free);
    return status;
}

void tally_free(struct tally *tally)
{
    g_clear_pointer(&tally->run, run_free);
    g_ptr_array_unref(tally->functions);
    g_free(tally->account.qemu);
    g_free(tally->account.qemu_arguments);
    g_free(tally);
}

GPtrArray *tally_files(const struct tally *tally)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < tally->functions->len; i++) {
        const struct tally_function *function = tally->functions->pdata[i];
        bool counted = false;

        for (uint32_t event = 0; event < tally->event_count; event++)
            counted |= function->total[event] != 0;
        for (guint file = 0; counted && file < function->files->len; file++)
            add_file(files, function->files->pdata[file]);
    }
    return files;
}
