/* Matches the call paths of two profiles, and tells change from chance. */
#include "host/diff/comparison.h"

#include <math.h>
#include <stdio.h>

#include "host/base/intern.h"
#include "host/symbols/fold.h"

/* At three standard deviations, about one unchanged function in 400 is taken for changed. */
enum {
    NOISE_DEVIATIONS = 3
};

struct comparison *comparison_new(void)
{
    struct comparison *const comparison = g_new(struct comparison, 1);

    *comparison = (struct comparison){
        .functions = g_array_new(false, false, sizeof(struct page_function)),
        .ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr),
        .texts = g_string_chunk_new(BUFSIZ),
        .paths = intern_new(SIDES * sizeof(struct tally)),
    };
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    g_array_unref(comparison->functions);
    g_hash_table_unref(comparison->ids);
    g_string_chunk_free(comparison->texts);
    intern_free(comparison->paths);
    g_free(comparison);
}

/* The image takes no part: two builds of a program often have two names. */
static uint32_t function_of(struct comparison *comparison, const struct code_values *code)
{
    struct page_function function = page_function_of(code);
    g_autofree char *name = fold_function_name(function.name);
    g_autofree char *key = g_strdup_printf("%d %s", function.kind, name);
    const uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(comparison->ids, key));

    if (known)
        return known - 1;
    function.name = g_string_chunk_insert(comparison->texts, name);
    function.image = g_string_chunk_insert_const(comparison->texts, function.image);
    g_array_append_val(comparison->functions, function);
    g_hash_table_insert(comparison->ids, g_steal_pointer(&key),
                        GUINT_TO_POINTER(comparison->functions->len));
    return comparison->functions->len - 1;
}

void comparison_add(struct comparison *comparison, enum side side, const struct profile *profile,
                    uint32_t event)
{
    uint32_t *const functions = g_new(uint32_t, profile_node_count(profile));
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));

    for (uint32_t node = 0; node < profile_node_count(profile); node++)
        functions[node] = function_of(comparison, profile_node(profile, node));
    for (uint32_t i = 0; i < profile_stack_count(profile); i++) {
        const struct stack stack = profile_stack(profile, i);

        if (stack.event != event)
            continue;
        g_array_set_size(path, stack.depth);
        for (uint32_t level = 0; level < stack.depth; level++)
            g_array_index(path, uint32_t, level) = functions[stack.nodes[level]];

        const uint32_t id = intern_add(comparison->paths, path->data, path->len * sizeof(uint32_t));
        struct tally *const sides = intern_value(comparison->paths, id);

        tally_add(&sides[side], stack.tally);
        tally_add(&comparison->totals[side], stack.tally);
    }
    g_free(functions);
}

unsigned comparison_noise_deviations(const struct comparison *comparison)
{
    return comparison->exact ? 0 : NOISE_DEVIATIONS;
}

/* n samples that arrive at random vary by the root of n, and each weighs weight / n. */
static double variance(struct tally tally)
{
    return tally.samples ? (double)tally.weight * tally.weight / tally.samples : 0;
}

static void judge(const struct comparison *comparison, struct change *change)
{
    const struct tally *const totals = comparison->totals;
    struct tally *const sides = change->sides;

    if (comparison->normalize && totals[SIDE_NEW].weight)
        sides[SIDE_NEW].weight = roundl((long double)sides[SIDE_NEW].weight *
                                        totals[SIDE_OLD].weight / totals[SIDE_NEW].weight);
    change->noise = fabs(change_size(change)) <=
                    comparison_noise_deviations(comparison) *
                        sqrt(variance(sides[SIDE_OLD]) + variance(sides[SIDE_NEW]));
}

struct change comparison_total(const struct comparison *comparison)
{
    struct change total = {.sides = {comparison->totals[SIDE_OLD], comparison->totals[SIDE_NEW]}};

    judge(comparison, &total);
    return total;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *const a = left;
    const struct change *const b = right;

    if (a->noise != b->noise)
        return a->noise - b->noise;
    return (fabs(change_size(a)) < fabs(change_size(b))) -
           (fabs(change_size(a)) > fabs(change_size(b)));
}

GArray *comparison_changes(const struct comparison *comparison, bool by_path)
{
    GArray *const changes = g_array_new(false, true, sizeof(struct change));
    uint32_t *const rows = g_new0(uint32_t, comparison->functions->len); /* plus one */

    for (uint32_t id = 0; id < intern_count(comparison->paths); id++) {
        const uint32_t *const functions = intern_key(comparison->paths, id);
        const struct tally *const sides = intern_value(comparison->paths, id);

        if (by_path || !rows[functions[0]])
            rows[functions[0]] = g_array_set_size(changes, changes->len + 1)->len;

        struct change *const change =
            &g_array_index(changes, struct change, rows[functions[0]] - 1);

        change->functions = functions;
        change->depth = by_path ? intern_key_size(comparison->paths, id) / sizeof *functions : 1;
        tally_add(&change->sides[SIDE_OLD], sides[SIDE_OLD]);
        tally_add(&change->sides[SIDE_NEW], sides[SIDE_NEW]);
    }
    g_free(rows);
    for (uint32_t i = 0; i < changes->len; i++)
        judge(comparison, &g_array_index(changes, struct change, i));
    g_array_sort(changes, compare_changes);
    return changes;
}
