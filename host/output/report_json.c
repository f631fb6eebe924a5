/* One table of a profile with its trees, as JSON. */
#include "host/output/report.h"

static void write_function(struct json_writer *json, const struct code_values *code,
                           bool with_address)
{
    json_write_text(json, key_name(KEY_SYMBOL), code_name(code));
    json_write_text(json, key_name(KEY_MODE), code_mode(code));
    if (code->inlined)
        json_write_text(json, "inlined_in", symbol_name(code->symbol));
    if (with_address || (!code->symbol && !code->halted))
        json_write_hex(json, key_name(KEY_ADDRESS), code->address);
}

/* A key's member may come with another key too, and is written only once. */
static void write_keys(struct json_writer *json, const struct key_list *keys,
                       const struct key_values *values)
{
    static const enum key plain[] = {KEY_IMAGE, KEY_LINE, KEY_FILE};
    const struct task_values *task = values->task;
    g_autoptr(GString) scratch = g_string_new(nullptr);

    if (task->comm)
        json_write_text(json, key_name(KEY_COMM), task->comm);
    if (key_list_has(keys, KEY_PID))
        json_write_number(json, key_name(KEY_PID), task->pid);
    if (key_list_has(keys, KEY_TID))
        json_write_number(json, key_name(KEY_TID), task->tid);
    if (task->cpu == RECORD_NO_CPU)
        json_write_text(json, key_name(KEY_CPU), nullptr);
    else if (key_list_has(keys, KEY_CPU))
        json_write_number(json, key_name(KEY_CPU), task->cpu);
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
        if (key_list_has(keys, plain[i]))
            json_write_text(json, key_name(plain[i]), key_cell(plain[i], values, scratch));
    }
    if (key_list_has(keys, KEY_SYMBOL) || key_list_has(keys, KEY_ADDRESS))
        write_function(json, values->code, key_list_has(keys, KEY_ADDRESS));
    else if (key_list_has(keys, KEY_MODE))
        json_write_text(json, key_name(KEY_MODE), code_mode(values->code));
}

/* Flat, with a depth in each entry: many readers of JSON refuse deep nesting. */
static void write_tree(struct json_writer *json, const struct report_table *table,
                       const struct row *row, uint64_t total)
{
    g_autoptr(GArray) tree = forest_tree(table->forest, row);

    json_begin_array(json, "tree");
    for (guint i = 0; i < tree->len; i++) {
        const struct branch *branch = &g_array_index(tree, struct branch, i);
        const struct code_values *code = profile_node(table->profile, branch->node);

        json_begin_object(json, nullptr);
        json_write_number(json, "depth", branch->depth);
        write_function(json, code, false);
        if (code->line)
            json_write_text(json, key_name(KEY_LINE), code->line);
        json_write_number(json, "weight", branch->weight);
        json_write_percent(json, "percent", branch->weight, total);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_row(struct json_writer *json, const struct report_table *table,
                      const struct row *row, uint64_t total)
{
    const struct row_tally *tally = &row->events[table->events[0]];

    json_begin_object(json, nullptr);
    write_keys(json, &table->options->keys, &row->values);
    json_write_number(json, "samples", tally->self.samples);
    json_write_number(json, "weight", tally->self.weight);
    json_write_percent(json, "percent", tally->self.weight, total);
    if (table->children) {
        json_write_number(json, "children_samples", tally->children.samples);
        json_write_number(json, "children_weight", tally->children.weight);
        json_write_percent(json, "children_percent", tally->children.weight, total);
    }
    if (table->forest)
        write_tree(json, table, row, total);
    json_end_object(json);
}

void report_write_json(struct json_writer *json, const struct report_table *table)
{
    const struct run_event *event = &table->run->events[table->events[0]];
    const struct tally total = profile_total(table->profile, table->events[0]);

    json_begin_object(json, nullptr);
    json_write_text(json, "name", event->name);
    json_write_flag(json, "modelled", event->modelled);
    json_write_number(json, "samples", total.samples);
    json_write_number(json, "weight", total.weight);
    json_begin_array(json, "rows");
    for (guint i = 0; i < table->rows->len && !json->output->failed; i++)
        write_row(json, table, &g_array_index(table->rows, struct row, i), total.weight);
    json_end_array(json);
    json_end_object(json);
}
