/*
 * A call's stays and their jumps are a graph. A function holds a stay if every way from the call to
 * that stay passes it. If only some ways do, nothing says how the stay's counts are shared.
 */
#include "host/check/tail_calls.h"

enum {
    STAYS_MAX = 512 /* past this, as in a threaded interpreter, tracing each would take too long */
};

struct graph {
    const struct call *call;
    GHashTable *stays;  /* by function */
    GPtrArray *entries; /* the stays that the call may have begun with */
    GHashTable *traced; /* those that a known way leads to */
};

static void reach(GHashTable *reached, GPtrArray *pending, struct stay *stay)
{
    if (stay && g_hash_table_add(reached, stay))
        g_ptr_array_add(pending, stay);
}

/* The set of stays that `from` leads to, where none is left from `barrier`, which may be nullptr.
 */
static GHashTable *spread(const struct graph *graph, struct stay **from, guint count,
                          const struct stay *barrier)
{
    GHashTable *reached = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();

    for (guint i = 0; i < count; i++)
        reach(reached, pending, from[i]);
    for (guint i = 0; i < pending->len && pending->len < g_hash_table_size(graph->stays); i++) {
        const struct stay *stay = pending->pdata[i];

        if (stay == barrier)
            continue;
        for (const GSList *item = stay->exits; item; item = item->next)
            reach(reached, pending, g_hash_table_lookup(graph->stays, item->data));
        for (const GSList *item = graph->call->stays; stay->exits_anywhere && item;
             item = item->next)
            reach(reached, pending, item->data);
    }
    return reached;
}

static GHashTable *spread_from_entries(const struct graph *graph, const struct stay *barrier)
{
    return spread(graph, (struct stay **)graph->entries->pdata, graph->entries->len, barrier);
}

/* A pointer may lead to any function, unless jumps account for each time that it began. */
static bool may_be_entry(const struct graph *graph, const struct stay *stay)
{
    if (g_hash_table_contains(graph->stays, graph->call->callee))
        return stay->function == graph->call->callee;
    return stay->starts == 0 || stay->starts != stay->arrivals;
}

/* A stay that no known way leads to, as after a retpoline, may have come from any other. */
static void trace_from(const struct graph *graph, struct stay *source)
{
    const bool strays = g_hash_table_size(graph->traced) < g_hash_table_size(graph->stays);

    if (g_hash_table_size(graph->stays) > STAYS_MAX && (strays || source->exits_anywhere)) {
        source->function->unclear = true;
        return;
    }

    g_autoptr(GHashTable) through = spread(graph, &source, 1, nullptr);

    if (g_hash_table_size(through) == 1 && !strays)
        return;

    g_autoptr(GHashTable) around = spread_from_entries(graph, source);

    for (const GSList *item = graph->call->stays; item; item = item->next) {
        struct stay *stay = item->data;
        const bool traced = g_hash_table_contains(graph->traced, stay);

        if (stay == source || (traced && !g_hash_table_contains(through, stay)))
            continue;
        if (traced && !g_hash_table_contains(around, stay))
            stay->holders = g_slist_prepend(stay->holders, source->function);
        else
            stay->doubters = g_slist_prepend(stay->doubters, source->function);
    }
}

void tail_calls_trace(const struct call *call)
{
    if (!call->stays->next)
        return;

    g_autoptr(GHashTable) stays = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    struct graph graph = {call, stays, entries};

    for (const GSList *item = call->stays; item; item = item->next)
        g_hash_table_insert(stays, ((struct stay *)item->data)->function, item->data);
    for (const GSList *item = call->stays; item; item = item->next) {
        if (may_be_entry(&graph, item->data))
            g_ptr_array_add(entries, item->data);
    }
    graph.traced = spread_from_entries(&graph, nullptr);
    for (const GSList *item = call->stays; item; item = item->next)
        trace_from(&graph, item->data);
    g_hash_table_unref(graph.traced);
}
