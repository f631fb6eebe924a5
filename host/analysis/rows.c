/* Gives a profile's rows their children, and their order. */
#include "host/analysis/tables.h"
#include "host/base/budget.h"
#include "host/base/sorted.h"

struct order {
    const struct profile *profile;
    uint32_t first_event;
    uint32_t end_event;
    bool children;
};

struct weights {
    uint64_t children;
    uint64_t self;
};

/* All that most comparisons need: a large profile has a million rows, anywhere in memory. */
struct ranked_row {
    struct weights weights; /* of the first event */
    uint32_t task_rank;
    uint32_t site_rank;
    uint32_t id;
};

static struct row_state *state_of(const struct profile *profile, uint32_t row)
{
    return intern_value(profile->rows, row);
}

/* A frame's row is found fastest when the stack before was of the same task. */
static uint32_t *order_stacks_by_task(const struct profile *profile)
{
    const uint32_t count = profile_stack_count(profile);
    uint32_t *starts = g_new0(uint32_t, intern_count(profile->tasks) + 1);
    uint32_t *order = g_new0(uint32_t, count + 1);

    for (uint32_t index = 0; index < count; index++)
        starts[profile_stack(profile, index).task_id + 1]++;
    for (uint32_t task = 1; task < intern_count(profile->tasks); task++)
        starts[task] += starts[task - 1];
    for (uint32_t index = 0; index < count; index++)
        order[starts[profile_stack(profile, index).task_id]++] = index;
    g_free(starts);
    return order;
}

static void add_to_callers(struct profile *profile, uint32_t index)
{
    const struct stack stack = profile_stack(profile, index);

    for (uint32_t i = 0; i < stack.depth && !budget_is_overspent(); i++) {
        struct row_state *row = state_of(profile, profile_row_of(profile, &stack, i));

        if (row->last_stack != index + 1)
            tally_add(&row->events[stack.event].children, stack.tally);
        row->last_stack = index + 1;
    }
}

void profile_count_children(struct profile *profile)
{
    uint32_t *order = order_stacks_by_task(profile);

    for (uint32_t i = 0; i < profile_stack_count(profile); i++)
        add_to_callers(profile, order[i]);
    g_free(order);
}

static int compare_tasks(const void *left, const void *right, void *tasks)
{
    return task_values_compare(intern_key(tasks, *(const uint32_t *)left),
                               intern_key(tasks, *(const uint32_t *)right));
}

static int compare_sites(const void *left, const void *right, void *sites)
{
    return code_values_compare(intern_key(sites, *(const uint32_t *)left),
                               intern_key(sites, *(const uint32_t *)right));
}

/* For each id, its place in the order. */
static uint32_t *ranks_in(struct intern *table, GCompareDataFunc compare)
{
    g_autofree uint32_t *ids = intern_sorted_ids(table, compare, table);
    uint32_t *ranks = g_new(uint32_t, intern_count(table) + 1);

    for (uint32_t rank = 0; rank < intern_count(table); rank++)
        ranks[ids[rank]] = rank;
    return ranks;
}

static struct weights weights_of(const struct profile *profile, uint32_t row, uint32_t event)
{
    const struct row_tally *tally = &state_of(profile, row)->events[event];

    return (struct weights){tally->children.weight, tally->self.weight};
}

static int compare_weights(struct weights a, struct weights b, bool children)
{
    if (!children)
        return compare_numbers(b.self, a.self);
    /* Of two with the same children, the caller has less of its own, and comes first. */
    return compare_numbers(b.children, a.children) ?: compare_numbers(a.self, b.self);
}

static int compare_rows(const void *left, const void *right, void *data)
{
    const struct order *order = data;
    const struct ranked_row *a = left;
    const struct ranked_row *b = right;
    int result = compare_weights(a->weights, b->weights, order->children);

    for (uint32_t event = order->first_event + 1; result == 0 && event < order->end_event; event++)
        result = compare_weights(weights_of(order->profile, a->id, event),
                                 weights_of(order->profile, b->id, event), order->children);
    if (result != 0)
        return result;
    return compare_numbers(a->task_rank, b->task_rank)
               ?: compare_numbers(a->site_rank, b->site_rank);
}

static bool is_shown(const struct row_state *row, const struct order *order)
{
    for (uint32_t event = order->first_event; event < order->end_event; event++) {
        const struct row_tally *tally = &row->events[event];
        const struct tally *shown = order->children ? &tally->children : &tally->self;

        if (shown->samples != 0 || shown->weight != 0)
            return true;
    }
    return false;
}

static GArray *rank_rows(struct order *order)
{
    const struct profile *profile = order->profile;
    uint32_t *task_ranks = ranks_in(profile->tasks, compare_tasks);
    uint32_t *site_ranks = ranks_in(profile->sites, compare_sites);
    GArray *ranked = g_array_new(false, false, sizeof(struct ranked_row));

    for (uint32_t id = 0; id < intern_count(profile->rows); id++) {
        if (!is_shown(state_of(profile, id), order))
            continue;

        const struct row_key *key = intern_key(profile->rows, id);
        const struct ranked_row row = {weights_of(profile, id, order->first_event),
                                       task_ranks[key->task], site_ranks[key->site], id};

        g_array_append_val(ranked, row);
    }
    g_free(task_ranks);
    g_free(site_ranks);
    g_array_sort_with_data(ranked, compare_rows, order);
    return ranked;
}

GArray *profile_rows(const struct profile *profile, int event, bool children)
{
    const bool all = event == PROFILE_ALL_EVENTS;
    struct order order = {profile, all ? 0 : (uint32_t)event,
                          all ? profile->event_count : (uint32_t)event + 1, children};
    g_autoptr(GArray) ranked = rank_rows(&order);
    GArray *rows = g_array_new(false, false, sizeof(struct row));

    g_array_set_size(rows, ranked->len);
    for (guint i = 0; i < ranked->len; i++) {
        const uint32_t id = g_array_index(ranked, struct ranked_row, i).id;
        const struct row_key *key = intern_key(profile->rows, id);

        g_array_index(rows, struct row, i) = (struct row){
            .id = id,
            .site = key->site,
            .values = {intern_key(profile->tasks, key->task),
                       intern_key(profile->sites, key->site)},
            .events = state_of(profile, id)->events,
        };
    }
    return rows;
}
