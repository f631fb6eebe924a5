/* Shows what changed. A change is given as a part of the old total, so that the rows add up. */
#include "host/diff/views.h"

#include <inttypes.h>

#include "host/stream/json.h"

enum {
    WEIGHT_WIDTH = 15
};

static const char *const side_names[SIDES] = {"old", "new"};

static const struct page_function *function_at(const struct comparison *comparison,
                                               const struct change *change, uint32_t level)
{
    return &g_array_index(comparison->functions, struct page_function, change->functions[level]);
}

static double change_percent(const struct change *change, struct tally whole)
{
    return whole.weight ? 100 * change_size(change) / whole.weight : 0;
}

static char *describe_side(const struct comparison *comparison, enum side side)
{
    return g_strdup_printf("%s: %s, %" PRIu64 " samples", side_names[side], comparison->names[side],
                           comparison->totals[side].samples);
}

static char *describe_total(const struct comparison *comparison)
{
    const struct change total = comparison_total(comparison);

    if (comparison->normalize)
        return g_strdup_printf("%s: the new total is scaled to the old", comparison->title);
    return g_strdup_printf("%s: %+.2f%%%s", comparison->title,
                           change_percent(&total, total.sides[SIDE_OLD]),
                           total.noise && !comparison->exact ? ", within sampling noise" : "");
}

static GPtrArray *describe(const struct comparison *comparison)
{
    GPtrArray *const facts = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(facts, describe_side(comparison, SIDE_OLD));
    g_ptr_array_add(facts, describe_side(comparison, SIDE_NEW));
    g_ptr_array_add(facts, describe_total(comparison));
    return facts;
}

static void print_change(const struct comparison *comparison, const struct change *change,
                         struct output *output)
{
    const struct tally *const sides = change->sides;

    output_style(output, change->noise             ? STYLE_FAINT
                         : change_size(change) > 0 ? STYLE_HOT
                                                   : STYLE_WARM);
    output_format(output, "%c %+8.2f%%", change->noise && !comparison->exact ? '~' : ' ',
                  change_percent(change, comparison->totals[SIDE_OLD]));
    output_style(output, STYLE_PLAIN);
    output_decimal(output, sides[SIDE_OLD].weight, WEIGHT_WIDTH, ' ');
    output_decimal(output, sides[SIDE_NEW].weight, WEIGHT_WIDTH, ' ');
    if (sides[SIDE_OLD].samples && sides[SIDE_NEW].samples)
        output_format(output, " %+9.1f%%", change_percent(change, sides[SIDE_OLD]));
    else
        output_format(output, " %10s", sides[SIDE_NEW].samples ? "new" : "gone");
    output_text(output,
                function_at(comparison, change, 0)->kind == PAGE_KERNEL ? "  [k] " : "  [.] ");
    for (uint32_t level = change->depth; level--;) {
        output_text(output, function_at(comparison, change, level)->name);
        output_text(output, level ? " > " : "\n");
    }
}

void diff_print(const struct comparison *comparison, const GArray *changes, struct output *output)
{
    g_autoptr(GPtrArray) facts = describe(comparison);

    for (uint32_t i = 0; i < facts->len; i++)
        output_format(output, "# %s\n", (const char *)facts->pdata[i]);
    if (!comparison->exact)
        output_text(output, "# ~ marks a change that is within sampling noise\n");
    output_format(output, "#\n# %9s%*s%*s %10s  %s\n", "Of total", WEIGHT_WIDTH,
                  comparison->clock ? "Old (ns)" : "Old", WEIGHT_WIDTH,
                  comparison->clock ? "New (ns)" : "New", "Of itself", "Symbol");
    for (uint32_t i = 0; i < changes->len; i++)
        print_change(comparison, &g_array_index(changes, struct change, i), output);
}

static void put_change(json_object *json, const struct comparison *comparison,
                       const struct change *change)
{
    if (change->depth) {
        const struct page_function *const leaf = function_at(comparison, change, 0);
        json_object *const path = json_put_array(json, "path");

        for (uint32_t level = change->depth; level--;)
            json_object_array_add(
                path, json_object_new_string(function_at(comparison, change, level)->name));
        json_put_text(json, "symbol", leaf->name);
        json_put_flag(json, "kernel", leaf->kind == PAGE_KERNEL);
    }
    for (enum side side = 0; side < SIDES; side++) {
        json_object *const tally = json_put_object(json, side_names[side]);

        json_put_number(tally, "samples", change->sides[side].samples);
        json_put_number(tally, "weight", change->sides[side].weight);
    }
    json_put_real(json, "percent", change_percent(change, comparison->totals[SIDE_OLD]));
    json_put_flag(json, "noise", change->noise);
}

json_object *diff_to_json(const struct comparison *comparison, const GArray *changes)
{
    const struct change total = comparison_total(comparison);
    json_object *const json = json_object_new_object();

    json_put_text(json, "event", comparison->event);
    json_put_flag(json, "modelled", comparison->modelled);
    json_put_flag(json, "exact", comparison->exact);
    put_change(json_put_object(json, "total"), comparison, &total);

    json_object *const rows = json_put_array(json, "rows");

    for (uint32_t i = 0; i < changes->len; i++)
        put_change(json_append_object(rows), comparison, &g_array_index(changes, struct change, i));
    return json;
}

void diff_write_page(const struct comparison *comparison, const GPtrArray *caveats,
                     struct output *output)
{
    g_autoptr(GArray) changes = comparison_changes(comparison, true);
    g_autoptr(GPtrArray) facts = describe(comparison);
    g_autofree char *title =
        g_strdup_printf("%s → %s", comparison->names[SIDE_OLD], comparison->names[SIDE_NEW]);
    struct page *const page = page_begin(output);

    for (enum side side = 0; side < SIDES; side++)
        page_add_event(page, comparison->title, comparison->clock);
    for (uint32_t i = 0; i < comparison->functions->len; i++)
        page_add_function(page, &g_array_index(comparison->functions, struct page_function, i));
    for (uint32_t i = 0; i < changes->len; i++) {
        const struct change *const change = &g_array_index(changes, struct change, i);

        page_add_stack(page, nullptr, change->functions, change->depth);
        for (enum side side = 0; side < SIDES; side++)
            page_add_entry(page, &(struct page_context){"", side}, i, 0, change->sides[side]);
    }
    page_finish(page,
                &(struct page_heading){title, facts, caveats, true,
                                       comparison_noise_deviations(comparison), comparison->exact});
    page_free(page);
}
