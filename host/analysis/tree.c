/* Grows a tree by splitting a row's stacks by their next frame, until the parts are too light. */
#include "host/analysis/tree.h"

#include <string.h>

enum {
    TREE_DEPTH_MAX = 2048,
    PREFETCH_DISTANCE = 16,
};

/* Where a row's tree enters a stack. */
struct entry {
    uint32_t stack;
    uint32_t position;
};

/* The stacks of a row that is heavy enough to have a tree. */
struct holding {
    GArray *stacks; /* struct entry */
    uint32_t last;  /* plus one */
};

/* What is left of one stack. */
struct path {
    const uint32_t *next;
    uint64_t weight;
    uint32_t left;
    uint32_t node; /* a copy of *next, which is anywhere in memory; set by weigh_parts() */
};

/* The paths that go on with one node. */
struct part {
    uint32_t node;
    uint32_t count;
    uint32_t start;
    uint64_t weight;
    uint64_t own;
};

struct forest {
    struct profile *profile;
    struct tree_plan plan;
    GArray *holdings;  /* by row id */
    bool *held_sites;  /* of the rows that have a holding */
    uint32_t *part_of; /* by node: an index plus one, only while paths are being split */
};

static struct holding *holding_of(const struct forest *forest, uint32_t row)
{
    struct holding *holdings = (struct holding *)forest->holdings->data;

    return row < forest->holdings->len && holdings[row].stacks ? &holdings[row] : nullptr;
}

/* In a recursion, a row enters at the frame that leaves the most of the stack to show. */
static void hand_out(struct forest *forest, uint32_t index)
{
    const struct stack stack = profile_stack(forest->profile, index);
    const uint32_t depth = forest->plan.children ? stack.depth : 1;

    for (uint32_t i = 0; stack.event == forest->plan.event && i < depth; i++) {
        const uint32_t own = forest->plan.caller_first ? depth - 1 - i : i;

        if (!forest->held_sites[profile_site_of(forest->profile, stack.nodes[own])])
            continue;

        const struct entry entry = {
            index, forest->plan.caller_first && !forest->plan.children ? stack.depth - 1 : own};
        struct holding *holding = holding_of(forest, profile_row_of(forest->profile, &stack, own));

        if (holding && holding->last != index + 1) {
            holding->last = index + 1;
            g_array_append_val(holding->stacks, entry);
        }
    }
}

struct forest *forest_new(struct profile *profile, const GArray *rows, const struct tree_plan *plan)
{
    struct forest *forest = g_new(struct forest, 1);

    *forest = (struct forest){profile, *plan, g_array_new(false, true, sizeof(struct holding)),
                              g_new0(bool, profile_node_count(profile) + 1),
                              g_new0(uint32_t, profile_node_count(profile) + 1)};
    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = &g_array_index(rows, struct row, i);

        if (tree_row_weight(plan, row) < plan->least)
            continue;
        forest->held_sites[row->site] = true;
        g_array_set_size(forest->holdings, MAX(forest->holdings->len, row->id + 1));
        g_array_index(forest->holdings, struct holding, row->id).stacks =
            g_array_new(false, false, sizeof(struct entry));
    }
    for (uint32_t index = 0; index < profile_stack_count(profile); index++)
        hand_out(forest, index);
    return forest;
}

void forest_free(struct forest *forest)
{
    if (!forest)
        return;
    for (uint32_t row = 0; row < forest->holdings->len; row++) {
        if (holding_of(forest, row))
            g_array_unref(holding_of(forest, row)->stacks);
    }
    g_array_unref(forest->holdings);
    g_free(forest->held_sites);
    g_free(forest->part_of);
    g_free(forest);
}

static struct path path_of(const struct forest *forest, struct entry entry)
{
    const struct stack stack = profile_stack(forest->profile, entry.stack);

    return (struct path){stack.nodes + entry.position, tree_weight(&forest->plan, stack.tally),
                         forest->plan.caller_first ? entry.position + 1
                                                   : stack.depth - entry.position};
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left;
    const struct part *b = right;

    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->node < b->node ? -1 : 1;
}

/* The parts that are heavy enough, heaviest first. */
static GArray *weigh_parts(struct forest *forest, struct path *paths, uint32_t count)
{
    GArray *parts = g_array_new(false, false, sizeof(struct part));
    guint kept = 0;

    for (struct path *path = paths; path < paths + count; path++) {
        /* Each path is in a stack of its own, anywhere in memory. */
        if (paths + count - path > PREFETCH_DISTANCE)
            __builtin_prefetch(path[PREFETCH_DISTANCE].next);
        if (path->left == 0)
            continue;
        path->node = *path->next;
        if (forest->part_of[path->node] == 0)
            forest->part_of[path->node] =
                g_array_append_vals(parts, &(struct part){.node = path->node}, 1)->len;

        struct part *part = &g_array_index(parts, struct part, forest->part_of[path->node] - 1);

        part->count++;
        part->weight += path->weight;
        part->own += path->left == 1 ? path->weight : 0;
    }
    for (guint i = 0; i < parts->len; i++) {
        const struct part part = g_array_index(parts, struct part, i);

        forest->part_of[part.node] = 0;
        if (part.weight >= forest->plan.least)
            g_array_index(parts, struct part, kept++) = part;
    }
    g_array_sort(g_array_set_size(parts, kept), compare_parts);
    return parts;
}

/* Puts each part's paths side by side, one frame further on, and drops the others. */
static void gather(struct forest *forest, GArray *array, struct path *paths, uint32_t count)
{
    struct part *parts = (struct part *)array->data;
    const int step = forest->plan.caller_first ? -1 : 1;
    uint32_t total = 0;

    for (guint i = 0; i < array->len; i++) {
        forest->part_of[parts[i].node] = i + 1;
        total += parts[i].count;
        parts[i].start = total;
    }

    struct path *gathered = g_new(struct path, total);

    for (const struct path *path = paths; path < paths + count; path++) {
        const uint32_t part = path->left != 0 ? forest->part_of[path->node] : 0;

        if (part != 0)
            gathered[--parts[part - 1].start] =
                (struct path){path->next + step, path->weight, path->left - 1};
    }
    memcpy(paths, gathered, total * sizeof *paths);
    g_free(gathered);
    for (guint i = 0; i < array->len; i++)
        forest->part_of[parts[i].node] = 0;
}

static void grow(struct forest *forest, struct path *paths, uint32_t count, uint32_t depth,
                 GArray *tree)
{
    g_autoptr(GArray) parts = weigh_parts(forest, paths, count);

    if (parts->len == 0 || depth == TREE_DEPTH_MAX)
        return;
    gather(forest, parts, paths, count);
    for (guint i = 0; i < parts->len; i++) {
        const struct part *part = &g_array_index(parts, struct part, i);

        g_array_append_vals(tree, &(struct branch){part->node, depth, part->weight, part->own}, 1);
        grow(forest, paths + part->start, part->count, depth + 1, tree);
    }
}

GArray *forest_tree(struct forest *forest, const struct row *row)
{
    const struct holding *holding = holding_of(forest, row->id);
    GArray *tree = g_array_new(false, false, sizeof(struct branch));

    if (!holding || holding->stacks->len == 0)
        return tree;

    const struct entry *entries = (const struct entry *)holding->stacks->data;
    const guint count = holding->stacks->len;
    struct path *paths = g_new(struct path, count);

    for (guint i = 0; i < count; i++) {
        if (count - i > PREFETCH_DISTANCE)
            profile_prefetch_stack(forest->profile, entries[i + PREFETCH_DISTANCE].stack);
        paths[i] = path_of(forest, entries[i]);
    }
    grow(forest, paths, count, 0, tree);
    g_free(paths);
    return tree;
}
