/* The call tree under a row, as text in each of perf's layouts. */
#include "host/output/report.h"

enum {
    TREE_INDENT = 12,
    FLAT_INDENT = 16,
};

struct drawing {
    struct output *output;
    const struct report_table *table;
    const GArray *tree;
    uint64_t total;  /* of the event */
    GString *margin; /* what each line starts with; of whole paths, the path so far */
    GString *name;
};

static const char *name_of(const struct drawing *drawing, const struct branch *branch)
{
    const struct code_values *code = profile_node(drawing->table->profile, branch->node);

    code_append_name(g_string_truncate(drawing->name, 0), code);
    if (code->line)
        g_string_append(g_string_append_c(drawing->name, ' '), code->line);
    return drawing->name->str;
}

static void print_figure(const struct drawing *drawing, uint64_t weight, uint64_t whole)
{
    if (drawing->table->options->figure == TREE_PERCENT)
        output_share(drawing->output, weight, whole, 0);
    else
        output_decimal(drawing->output, weight, 0, ' ');
}

/* The index of the first branch after `index` that is not below it. */
static guint skip_subtree(const GArray *tree, guint index)
{
    const struct branch *branches = (const struct branch *)tree->data;
    guint next = index + 1;

    while (next < tree->len && branches[next].depth > branches[index].depth)
        next++;
    return next;
}

/* A branch that has all of its parent's weight goes straight below it, with no figure. */
static void print_branches(const struct drawing *drawing, guint first, guint end, uint64_t parent)
{
    const bool fractal = drawing->table->options->layout == TREE_FRACTAL;
    struct output *output = drawing->output;
    GString *margin = drawing->margin;
    const size_t margin_size = margin->len;

    for (guint i = first, next; i < end; i = next) {
        const struct branch *branch = &g_array_index(drawing->tree, struct branch, i);

        next = skip_subtree(drawing->tree, i);
        output_bytes(output, margin->str, margin->len);
        if (branch->weight != parent) {
            output_text(output, next < end ? "|--" : "`--");
            print_figure(drawing, branch->weight, fractal ? parent : drawing->total);
            output_text(output, "--");
            g_string_append(margin, next < end ? "|          " : "           ");
        }
        output_text(output, name_of(drawing, branch));
        output_char(output, '\n');
        print_branches(drawing, i + 1, next, branch->weight);
        g_string_truncate(margin, margin_size);
    }
}

static void extend_path(const struct drawing *drawing, const struct branch *branch, bool folded)
{
    GString *path = drawing->margin;

    if (folded)
        g_string_append_c(path, branch->depth == 0 ? ' ' : ';');
    else
        g_string_append_printf(path, "\n%*s", FLAT_INDENT, "");

    const size_t start = path->len;

    g_string_append(path, name_of(drawing, branch));
    if (folded)
        (void)g_strdelimit(path->str + start, ";", ':');
}

static void print_paths(const struct drawing *drawing, guint first, guint end)
{
    const bool folded = drawing->table->options->layout == TREE_FOLDED;
    const size_t path_size = drawing->margin->len;

    for (guint i = first, next; i < end; i = next) {
        const struct branch *branch = &g_array_index(drawing->tree, struct branch, i);

        next = skip_subtree(drawing->tree, i);
        extend_path(drawing, branch, folded);
        if (branch->own >= MAX(drawing->table->tree_plan->least, 1)) {
            output_repeat(drawing->output, ' ', folded ? 0 : TREE_INDENT);
            print_figure(drawing, branch->own, drawing->total);
            output_text(drawing->output, drawing->margin->str);
            output_text(drawing->output, folded ? "\n" : "\n\n");
        }
        print_paths(drawing, i + 1, next);
        g_string_truncate(drawing->margin, path_size);
    }
}

void report_print_tree(struct output *output, const struct report_table *table,
                       const struct row *row)
{
    const struct tree_plan *plan = table->tree_plan;
    const enum tree_layout layout = table->options->layout;

    if (tree_row_weight(plan, row) < plan->least)
        return;

    g_autoptr(GArray) tree = forest_tree(table->forest, row);
    g_autoptr(GString) margin = g_string_new(nullptr);
    g_autoptr(GString) name = g_string_new(nullptr);
    const uint64_t total = tree_weight(plan, profile_total(table->profile, plan->event));
    const struct drawing drawing = {output, table, tree, total, margin, name};

    if (layout == TREE_FLAT || layout == TREE_FOLDED) {
        print_paths(&drawing, 0, tree->len);
    } else if (tree->len > 1) {
        g_string_printf(margin, "%*s", TREE_INDENT, "");
        print_branches(&drawing, 0, tree->len, tree_row_weight(plan, row));
        output_char(output, '\n');
    }
}
