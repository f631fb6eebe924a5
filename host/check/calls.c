/* Keeps calls and stays in two sets, and sums them by function. */
#include "host/check/calls.h"

#include "host/check/tail_calls.h"

struct calls {
    GHashTable *calls;
    GHashTable *stays;
    uint32_t event_count;
};

static guint hash_pair(const void *first, const void *second)
{
    return g_direct_hash(first) * 31 + g_direct_hash(second);
}

static guint hash_call(const void *key)
{
    const struct call *call = key;

    return hash_pair(call->caller, call->site);
}

static gboolean is_same_call(const void *first, const void *second)
{
    const struct call *a = first;
    const struct call *b = second;

    return a->caller == b->caller && a->site == b->site && a->interrupt == b->interrupt;
}

static guint hash_stay(const void *key)
{
    const struct stay *stay = key;

    return hash_pair(stay->call, stay->function);
}

static gboolean is_same_stay(const void *first, const void *second)
{
    const struct stay *a = first;
    const struct stay *b = second;

    return a->call == b->call && a->function == b->function;
}

static void free_call(void *call)
{
    g_slist_free(((struct call *)call)->stays);
    g_free(call);
}

static void free_stay(void *data)
{
    struct stay *stay = data;

    g_slist_free(stay->exits);
    g_slist_free(stay->holders);
    g_slist_free(stay->doubters);
    g_free(stay);
}

struct calls *calls_new(uint32_t event_count)
{
    struct calls *calls = g_new(struct calls, 1);

    calls->calls = g_hash_table_new_full(hash_call, is_same_call, free_call, nullptr);
    calls->stays = g_hash_table_new_full(hash_stay, is_same_stay, free_stay, nullptr);
    calls->event_count = event_count;
    return calls;
}

void calls_free(struct calls *calls)
{
    g_hash_table_unref(calls->calls);
    g_hash_table_unref(calls->stays);
    g_free(calls);
}

struct call *calls_enter(struct calls *calls, struct stay *caller, const struct place *site,
                         bool interrupt)
{
    const struct call key = {caller, site, interrupt};
    struct call *call = g_hash_table_lookup(calls->calls, &key);

    if (!call) {
        call = g_memdup2(&key, sizeof key);
        g_hash_table_add(calls->calls, call);
    }
    return call;
}

struct stay *calls_stay(struct calls *calls, struct call *call, struct tally_function *function)
{
    struct stay *stay = g_hash_table_lookup(calls->stays, &(struct stay){call, function});

    if (!stay) {
        stay = g_malloc0(sizeof *stay + calls->event_count * sizeof *stay->own);
        stay->call = call;
        stay->function = function;
        call->stays = g_slist_prepend(call->stays, stay);
        g_hash_table_add(calls->stays, stay);
    }
    return stay;
}

static bool is_made_at(const struct call *call, const struct image *image, uint64_t site)
{
    return call->site->address == site && call->site->image == image;
}

void calls_mark_cycle(const struct stay *stay, const struct image *image, uint64_t site)
{
    const struct call *outer = stay->call;

    while (outer->caller && !is_made_at(outer, image, site))
        outer = outer->caller->call;
    if (!outer->caller)
        return;
    for (const struct call *call = stay->call; call != outer->caller->call;
         call = call->caller->call) {
        for (const GSList *item = call->stays; item; item = item->next) {
            struct tally_function *function = ((struct stay *)item->data)->function;

            function->in_cycle |= function != stay->function;
        }
    }
}

static const struct stay *cause_of(const struct stay *stay)
{
    return stay->call->interrupt ? nullptr : stay->call->caller;
}

/* Returns whether it had not been credited with that stay yet, as in a recursion it may be. */
static bool credit_once(const struct calls *calls, struct tally_function *function,
                        const struct stay *leaf)
{
    if (function->credited == leaf)
        return false;
    function->credited = leaf;
    for (uint32_t event = 0; event < calls->event_count; event++)
        function->total[event] += leaf->own[event];
    return true;
}

static void credit_causes(const struct calls *calls, const struct stay *leaf)
{
    for (const struct stay *stay = leaf; stay; stay = cause_of(stay))
        credit_once(calls, stay->function, leaf);
    for (const struct stay *stay = leaf; stay; stay = cause_of(stay)) {
        for (const GSList *item = stay->holders; item; item = item->next) {
            struct tally_function *holder = item->data;

            holder->jumps |= credit_once(calls, holder, leaf);
        }
    }
}

/* A doubt is of no account where a function has the stay's counts by another way. */
static void mark_doubters(const struct stay *leaf)
{
    for (const struct stay *stay = leaf; stay; stay = cause_of(stay)) {
        for (const GSList *item = stay->doubters; item; item = item->next) {
            struct tally_function *doubter = item->data;

            doubter->unclear |= doubter->credited != leaf;
        }
    }
}

void calls_credit(struct calls *calls)
{
    GHashTableIter iterator;
    void *key;

    for (g_hash_table_iter_init(&iterator, calls->calls);
         g_hash_table_iter_next(&iterator, &key, nullptr);)
        tail_calls_trace(key);
    for (g_hash_table_iter_init(&iterator, calls->stays);
         g_hash_table_iter_next(&iterator, &key, nullptr);) {
        const struct stay *leaf = key;

        for (uint32_t event = 0; event < calls->event_count; event++)
            leaf->function->own[event] += leaf->own[event];
        credit_causes(calls, leaf);
        mark_doubters(leaf);
    }
}
