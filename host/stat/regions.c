/*
 * A region's counts include the end of its first mark and the start of its last, and both marks of
 * each region inside it. A target measures those two costs with regions named "": an empty one
 * costs the first, and one that holds an empty one costs both.
 */
#include "host/stat/regions.h"

#include <string.h>

#include "host/base/text.h"

enum {
    ORIGINS = BP_MARK_USER + 1
};

struct region {
    char *name;
    uint64_t calls;
    uint64_t summed[ORIGINS]; /* calls in the sums: not those within a call of the same region */
    uint64_t nested[ORIGINS]; /* regions that began and ended within those */
    struct event_counts sums[];
};

/* A region that a task is in. */
struct visit {
    struct visit *outer;
    struct region *region; /* nullptr for one that measures the cost */
    enum bp_mark_origin origin;
    uint64_t nested[ORIGINS];
    struct event_counts counts[]; /* at its beginning; once it has ended, since then */
};

/* The least that was seen, for each event; UINT64_MAX until then. */
struct mark_cost {
    uint64_t empty[BP_EVENT_CODES];
    uint64_t holding_one[BP_EVENT_CODES];
};

struct regions {
    uint32_t event_count;
    GPtrArray *list;
    GHashTable *by_name;
    GHashTable *innermost; /* a struct visit for each task that is in a region */
    uint64_t begun;
    uint64_t ended;
    struct mark_cost costs[ORIGINS];
};

static void free_region(void *region)
{
    g_free(((struct region *)region)->name);
    g_free(region);
}

static void free_visits(void *innermost)
{
    for (struct visit *visit = innermost, *outer; visit; visit = outer) {
        outer = visit->outer;
        g_free(visit);
    }
}

struct regions *regions_new(uint32_t event_count)
{
    struct regions *regions = g_new0(struct regions, 1);

    regions->event_count = MIN(event_count, BP_EVENT_CODES);
    regions->list = g_ptr_array_new_with_free_func(free_region);
    regions->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    regions->innermost = g_hash_table_new_full(nullptr, nullptr, nullptr, free_visits);
    memset(regions->costs, UINT8_MAX, sizeof regions->costs);
    return regions;
}

void regions_free(struct regions *regions)
{
    g_ptr_array_unref(regions->list);
    g_hash_table_unref(regions->by_name);
    g_hash_table_unref(regions->innermost);
    g_free(regions);
}

/* Code that runs as no task has its CPU's counts. */
static void *owner_of(const struct record *record)
{
    return GSIZE_TO_POINTER(record->task.tid ? record->task.tid
                                             : (uint64_t)(record->cpu + 1) << 32);
}

static void set_innermost(struct regions *regions, void *owner, struct visit *visit)
{
    g_hash_table_steal(regions->innermost, owner);
    if (visit)
        g_hash_table_insert(regions->innermost, owner, visit);
}

static struct region *find_region(struct regions *regions, struct bp_bytes raw_name)
{
    g_autofree char *name = text_printable(raw_name.data, (gssize)raw_name.size);
    struct region *region = g_hash_table_lookup(regions->by_name, name);

    if (!region) {
        region = g_malloc0(sizeof *region + regions->event_count * sizeof *region->sums);
        region->name = g_steal_pointer(&name);
        g_ptr_array_add(regions->list, region);
        g_hash_table_insert(regions->by_name, region->name, region);
    }
    return region;
}

static void begin_visit(struct regions *regions, const struct record *record)
{
    struct visit *visit = g_malloc0(sizeof *visit + regions->event_count * sizeof *visit->counts);

    visit->outer = g_hash_table_lookup(regions->innermost, owner_of(record));
    visit->region = record->counts.name.size ? find_region(regions, record->counts.name) : nullptr;
    visit->origin = record->counts.serial == BP_MARK_USER ? BP_MARK_USER : BP_MARK_KERNEL;
    set_innermost(regions, owner_of(record), visit);
    regions->begun++;
}

static void learn_cost(struct regions *regions, const struct visit *visit)
{
    struct mark_cost *cost = &regions->costs[visit->origin];
    const uint64_t nested = visit->nested[BP_MARK_KERNEL] + visit->nested[BP_MARK_USER];
    uint64_t *const least = nested == 0 ? cost->empty : cost->holding_one;

    for (uint32_t i = 0; nested <= 1 && i < regions->event_count; i++) {
        const struct event_counts *counts = &visit->counts[i];

        /* A multiplexed event tells nothing unless it was on a counter throughout. */
        if (counts->running == counts->enabled)
            least[i] = MIN(least[i], counts->count);
    }
}

static void add_visit(const struct regions *regions, const struct visit *visit)
{
    struct region *region = visit->region;

    region->calls++;
    for (const struct visit *outer = visit->outer; outer; outer = outer->outer) {
        if (outer->region == region)
            return;
    }
    region->summed[visit->origin]++;
    for (unsigned origin = 0; origin < ORIGINS; origin++)
        region->nested[origin] += visit->nested[origin];
    for (uint32_t i = 0; i < regions->event_count; i++)
        counts_add(&region->sums[i], &visit->counts[i]);
}

static void end_visit(struct regions *regions, void *owner, struct visit *visit)
{
    if (visit->region)
        add_visit(regions, visit);
    else
        learn_cost(regions, visit);
    for (unsigned origin = 0; visit->outer && origin < ORIGINS; origin++)
        visit->outer->nested[origin] += visit->nested[origin] + (origin == visit->origin);
    set_innermost(regions, owner, visit->outer);
    g_free(visit);
    regions->ended++;
}

static void take_mark(struct regions *regions, const struct record *record)
{
    const struct counts_record *mark = &record->counts;
    const uint32_t end = mark->first_event + mark->event_count;
    const bool begins = mark->kind == BP_COUNTS_REGION_BEGIN;

    if (begins && mark->first_event == 0)
        begin_visit(regions, record);

    struct visit *visit = g_hash_table_lookup(regions->innermost, owner_of(record));

    if (!visit || end > regions->event_count)
        return;
    for (uint32_t i = 0; i < mark->event_count; i++) {
        struct event_counts *counts = &visit->counts[mark->first_event + i];

        *counts = begins ? mark->counts[i] : counts_since(&mark->counts[i], counts);
    }
    if (!begins && end == regions->event_count)
        end_visit(regions, owner_of(record), visit);
}

void regions_take(struct regions *regions, const struct record *record)
{
    /* Once a mark may be missing, no end can be trusted to belong to what is open. */
    if (record->kind == RECORD_LOSS && (record->loss.other_records || record->loss.blocks))
        g_hash_table_remove_all(regions->innermost);
    else if (record->kind == RECORD_EXIT)
        g_hash_table_remove(regions->innermost, owner_of(record));
    else if (record->kind == RECORD_COUNTS && record->counts.kind >= BP_COUNTS_REGION_BEGIN)
        take_mark(regions, record);
}

static uint64_t overhead_of(const struct regions *regions, const struct region *region,
                            uint32_t event)
{
    uint64_t overhead = 0;

    for (unsigned origin = 0; origin < ORIGINS; origin++) {
        const uint64_t empty = regions->costs[origin].empty[event];
        const uint64_t holding_one = regions->costs[origin].holding_one[event];

        if (empty != UINT64_MAX)
            overhead += region->summed[origin] * empty;
        if (holding_one != UINT64_MAX && holding_one > empty)
            overhead += region->nested[origin] * (holding_one - empty);
    }
    return overhead;
}

void regions_report(const struct regions *regions, const struct run *run, struct results *results)
{
    for (guint n = 0; n < regions->list->len; n++) {
        const struct region *region = regions->list->pdata[n];
        uint64_t overheads[BP_EVENT_CODES] = {};

        for (uint32_t i = 0; i < regions->event_count; i++)
            overheads[i] = overhead_of(regions, region, i);

        struct section *section =
            results_add(results, run, SCOPE_REGION, region->name, region->sums, overheads);

        mean_add(&section->calls, region->calls);
    }
}

uint64_t regions_unended(const struct regions *regions)
{
    return regions->begun - regions->ended;
}
