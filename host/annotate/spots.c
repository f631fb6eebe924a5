/* The samples and IBS figures of each address, and the functions that they lie in. */
#include "host/annotate/spots.h"

#include "host/base/error.h"
#include "host/base/intern.h"
#include "host/base/sorted.h"
#include "host/base/text.h"
#include "host/stream/ibs.h"
#include "host/symbols/fold.h"

enum verdict {
    UNSEEN,
    WANTED,
    UNWANTED
};

struct spots {
    const char *name;
    GArray *verdicts;     /* a byte for each symbol, by its id */
    GPtrArray *unwanted;  /* the sampled struct symbol of other names */
    struct intern *table; /* an address, its function's id and an event, to struct spot */
    struct tally *totals;
    struct ibs_cpu cpu;
};

/* The other figures count the samples that have a field at all. */
static const struct {
    enum figure figure;
    enum ibs_field field;
} summed_fields[] = {
    {FIGURE_LOADS, IBS_OP_LOAD},
    {FIGURE_STORES, IBS_OP_STORE},
    {FIGURE_CACHE_MISSES, IBS_OP_CACHE_MISS},
    {FIGURE_MISS_CYCLES, IBS_OP_MISS_LATENCY},
    {FIGURE_TLB_MISSES, IBS_OP_L1_TLB_MISS},
    {FIGURE_BRANCHES, IBS_OP_BRANCH},
    {FIGURE_TAKEN, IBS_OP_TAKEN},
    {FIGURE_MISPREDICTED, IBS_OP_MISPREDICTED},
    {FIGURE_FETCH_MISSES, IBS_FETCH_ICACHE_MISS},
    {FIGURE_FETCH_TLB_MISSES, IBS_FETCH_L1_TLB_MISS},
    {FIGURE_FETCH_CYCLES, IBS_FETCH_LATENCY},
};

struct spots *spots_new(const struct run *run, const char *name)
{
    struct spots *const spots = g_new(struct spots, 1);

    *spots = (struct spots){
        .name = name,
        .verdicts = g_array_new(false, true, sizeof(uint8_t)),
        .unwanted = g_ptr_array_new(),
        .table = intern_new(sizeof(struct spot)),
        .totals = g_new0(struct tally, run->event_count),
        .cpu = ibs_cpu_of(run),
    };
    return spots;
}

void spots_free(struct spots *spots)
{
    g_array_unref(spots->verdicts);
    g_ptr_array_unref(spots->unwanted);
    intern_free(spots->table);
    g_free(spots->totals);
    g_free(spots);
}

static void add_figures(uint64_t *figures, const struct ibs_cpu *cpu,
                        const struct sample_record *sample)
{
    for (size_t i = 0; i < G_N_ELEMENTS(summed_fields); i++)
        figures[summed_fields[i].figure] += ibs_value(cpu, sample, summed_fields[i].field);
    figures[FIGURE_TIMED_MISSES] += ibs_value(cpu, sample, IBS_OP_MISS_LATENCY) > 0;
    figures[FIGURE_FETCHES] += (sample->parts & BP_MASK_IBS_FETCH) != 0;
}

static bool is_called(const struct symbol *symbol, const char *name)
{
    const char *const shown = symbol_name(symbol);

    if (g_str_equal(symbol->raw_name, name) || g_str_equal(shown, name))
        return true;
    if (!g_str_has_prefix(shown, name))
        return false;

    g_autofree char *folded = fold_function_name(shown);

    return shown[strlen(name)] == '(' || g_str_equal(folded, name);
}

static bool is_wanted(struct spots *spots, struct symbol *function)
{
    if (function->id >= spots->verdicts->len)
        g_array_set_size(spots->verdicts, function->id + 1);

    uint8_t *const verdict = &g_array_index(spots->verdicts, uint8_t, function->id);

    if (*verdict == UNSEEN) {
        *verdict = !spots->name || is_called(function, spots->name) ? WANTED : UNWANTED;
        if (*verdict == UNWANTED)
            g_ptr_array_add(spots->unwanted, function);
    }
    return *verdict == WANTED;
}

void spots_add(struct spots *spots, const struct sample *sample)
{
    const struct sample_record *const taken = &sample->record->sample;
    struct symbol *const function = sample->frames[0].place->symbol;
    const struct tally tally = tally_of(sample);

    tally_add(&spots->totals[taken->event], tally);
    if (!function || taken->parts & BP_MASK_HALTED || !is_wanted(spots, function))
        return;

    const uint64_t key[] = {sample->own_address, (uint64_t)function->id << 32 | taken->event};
    struct spot *const spot = intern_value(spots->table, intern_add(spots->table, key, sizeof key));

    spot->function = function;
    spot->address = sample->own_address;
    spot->event = taken->event;
    tally_add(&spot->tally, tally);
    if (taken->ibs_count)
        add_figures(spot->figures, &spots->cpu, taken);
}

struct tally spots_total(const struct spots *spots, uint32_t event)
{
    return spots->totals[event];
}

static int compare_weights(const void *left, const void *right, void *weights)
{
    const size_t a = GPOINTER_TO_SIZE(g_hash_table_lookup(weights, *(void *const *)left));
    const size_t b = GPOINTER_TO_SIZE(g_hash_table_lookup(weights, *(void *const *)right));

    return compare_numbers(b, a);
}

static uint32_t first_event(const struct spots *spots)
{
    uint32_t event = UINT32_MAX;

    for (uint32_t i = 0; i < intern_count(spots->table); i++) {
        const struct spot *const spot = intern_value(spots->table, i);

        event = MIN(event, spot->event);
    }
    return event;
}

/* The heaviest first, as in report's first table: the weights of two events do not add up. */
static GPtrArray *sampled_functions(const struct spots *spots)
{
    g_autoptr(GHashTable) weights = g_hash_table_new(nullptr, nullptr);
    GPtrArray *const functions = g_ptr_array_new();
    const uint32_t event = first_event(spots);

    for (uint32_t i = 0; i < intern_count(spots->table); i++) {
        const struct spot *const spot = intern_value(spots->table, i);
        struct symbol *const symbol = spot->function;
        const size_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(weights, symbol));
        const size_t more = spot->event == event ? spot->tally.weight : 0;

        if (g_hash_table_insert(weights, symbol, GSIZE_TO_POINTER(before + more)))
            g_ptr_array_add(functions, symbol);
    }
    g_ptr_array_sort_with_data(functions, compare_weights, weights);
    return functions;
}

GPtrArray *spots_find_functions(const struct spots *spots, GError **error)
{
    const char *const name = spots->name;
    g_autoptr(GPtrArray) found = sampled_functions(spots);
    struct nearest nearest = {.word = name};

    if (!name && found->len)
        g_ptr_array_set_size(found, 1);
    if (found->len)
        return g_steal_pointer(&found);
    for (uint32_t i = 0; i < spots->unwanted->len; i++)
        nearest_offer(&nearest, symbol_name(spots->unwanted->pdata[i]));
    if (!spots->unwanted->len)
        (void)refuse(error, "no sample lies in a known function (give the program with --image)");
    else if (nearest.best)
        (void)refuse(error, "no sample lies in a function '%s' (did you mean '%s'?)", name,
                     nearest.best);
    else
        (void)refuse(error,
                     "no sample lies in a function '%s' (if it was inlined, name its caller; "
                     "'bareperf report' lists the functions)",
                     name);
    return nullptr;
}

static int compare_addresses(const void *left, const void *right)
{
    const uint64_t a = ((const struct spot *)left)->address;
    const uint64_t b = ((const struct spot *)right)->address;

    return compare_numbers(a, b);
}

GArray *spots_in(const struct spots *spots, const struct symbol *function)
{
    GArray *const found = g_array_new(false, false, sizeof(struct spot));

    for (uint32_t i = 0; i < intern_count(spots->table); i++) {
        const struct spot *const spot = intern_value(spots->table, i);

        if (spot->function == function)
            g_array_append_vals(found, spot, 1);
    }
    g_array_sort(found, compare_addresses);
    return found;
}
