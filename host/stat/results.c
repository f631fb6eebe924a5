/* The arithmetic of stat. */
#include "host/stat/results.h"

#include <math.h>

#include "host/events/names.h"

static void free_section(void *section)
{
    g_free(((struct section *)section)->name);
    g_free(section);
}

struct results *results_new(const struct run *run, bool scaled)
{
    struct results *results = g_new0(struct results, 1);

    results->scaled = scaled;
    results->event_count = run->event_count;
    results->events = g_memdup2(run->events, run->event_count * sizeof *run->events);
    for (uint32_t i = 0; i < run->event_count; i++)
        results->events[i].name = g_strdup(run->events[i].name);
    results->cpu_model = g_strdup(run->cpu_model);
    results->sections = g_ptr_array_new_with_free_func(free_section);
    results->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    return results;
}

void results_free(struct results *results)
{
    for (uint32_t i = 0; i < results->event_count; i++)
        g_free(results->events[i].name);
    g_free(results->events);
    g_free(results->cpu_model);
    g_ptr_array_unref(results->sections);
    g_hash_table_unref(results->by_name);
    g_free(results);
}

static struct section *find_section(struct results *results, enum scope scope, const char *name)
{
    g_autofree char *key = g_strdup_printf("%d %s", scope, name);
    struct section *section = g_hash_table_lookup(results->by_name, key);

    if (!section) {
        section = g_malloc0(sizeof *section + results->event_count * sizeof *section->figures);
        section->scope = scope;
        section->name = g_strdup(name);
        g_ptr_array_add(results->sections, section);
        g_hash_table_insert(results->by_name, g_steal_pointer(&key), section);
    }
    return section;
}

struct section *results_add(struct results *results, const struct run *run, enum scope scope,
                            const char *name, const struct event_counts *counts,
                            const uint64_t *overheads)
{
    struct section *section = find_section(results, scope, name);

    for (uint32_t i = 0; i < MIN(results->event_count, run->event_count); i++) {
        struct figure *figure = &section->figures[i];
        const struct event_counts *event = &counts[i];
        uint64_t count = results->scaled ? counts_scaled(event) : event->count;

        if (overheads)
            count -= MIN(count, overheads[i]);
        if (event_is_clock(&run->events[i].event))
            count = run_nanoseconds(run, count);
        if (event->running > 0 || event->count > 0)
            mean_add(&figure->count, count);
        mean_add(&figure->enabled, run_nanoseconds(run, event->enabled));
        mean_add(&figure->running, run_nanoseconds(run, event->running));
    }
    return section;
}

/* Welford's way, which keeps its precision where the spread is tiny beside the values. */
void mean_add(struct mean *mean, uint64_t value)
{
    const long double step = (long double)value - mean->value;

    mean->runs++;
    mean->value += step / mean->runs;
    mean->squares += step * ((long double)value - mean->value);
}

double mean_spread(const struct mean *mean)
{
    if (mean->runs < 2 || mean->value == 0)
        return 0;
    return (double)(sqrtl(mean->squares / (mean->runs - 1) / mean->runs) / mean->value);
}

uint64_t counts_scaled(const struct event_counts *counts)
{
    if (counts->running == 0 || counts->running >= counts->enabled)
        return counts->count;

    const unsigned __int128 scaled =
        ((unsigned __int128)counts->count * counts->enabled + counts->running / 2) /
        counts->running;

    return (uint64_t)MIN(scaled, UINT64_MAX);
}

void counts_add(struct event_counts *sum, const struct event_counts *counts)
{
    sum->count += counts->count;
    sum->enabled += counts->enabled;
    sum->running += counts->running;
}

struct event_counts counts_since(const struct event_counts *now, const struct event_counts *then)
{
    return (struct event_counts){
        .count = now->count - MIN(now->count, then->count),
        .enabled = now->enabled - MIN(now->enabled, then->enabled),
        .running = now->running - MIN(now->running, then->running),
    };
}
