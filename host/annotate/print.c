/* A listing as text, and as JSON. */
#include <inttypes.h>

#include "host/annotate/listing.h"
#include "host/output/summary.h"
#include "host/stream/json.h"

enum {
    SHARE_WIDTH = 8,
    SAMPLES_WIDTH = 8,
    COUNT_WIDTH = 13,
    INSTRUCTION_WIDTH = 36,
};

static const char *const figure_names[FIGURES] = {
    [FIGURE_LOADS] = "loads",
    [FIGURE_STORES] = "stores",
    [FIGURE_CACHE_MISSES] = "cache_misses",
    [FIGURE_TIMED_MISSES] = "timed_misses",
    [FIGURE_MISS_CYCLES] = "miss_cycles",
    [FIGURE_TLB_MISSES] = "tlb_misses",
    [FIGURE_BRANCHES] = "branches",
    [FIGURE_TAKEN] = "taken",
    [FIGURE_MISPREDICTED] = "mispredicted",
    [FIGURE_FETCHES] = "fetches",
    [FIGURE_FETCH_MISSES] = "fetch_misses",
    [FIGURE_FETCH_TLB_MISSES] = "fetch_tlb_misses",
    [FIGURE_FETCH_CYCLES] = "fetch_cycles",
};

static const struct listing_column *column_at(const struct listing *listing, uint32_t index)
{
    return &g_array_index(listing->columns, struct listing_column, index);
}

static void add_rate(GString *text, const char *label, uint64_t part, uint64_t whole)
{
    if (part)
        g_string_append_printf(text, ", %s %.0f%%", label, percent_of(part, whole));
}

static void add_latency(GString *text, uint64_t cycles, uint64_t count)
{
    if (count)
        g_string_append_printf(text, " (%" PRIu64 " cycles)", (cycles + count / 2) / count);
}

/* Each part starts with "; ". */
static char *describe_figures(const uint64_t *figures)
{
    GString *const text = g_string_new(nullptr);
    const uint64_t loads = figures[FIGURE_LOADS];
    const uint64_t stores = figures[FIGURE_STORES];
    const uint64_t accesses = MAX(MAX(loads, stores), figures[FIGURE_CACHE_MISSES]);

    if (loads || stores) {
        g_string_append(text, !stores ? "; load" : !loads ? "; store" : "; load and store");
        add_rate(text, "L1 miss", figures[FIGURE_CACHE_MISSES], accesses);
        add_latency(text, figures[FIGURE_MISS_CYCLES], figures[FIGURE_TIMED_MISSES]);
        add_rate(text, "TLB miss", figures[FIGURE_TLB_MISSES], accesses);
    }
    if (figures[FIGURE_BRANCHES]) {
        g_string_append_printf(text, "; taken %.0f%%",
                               percent_of(figures[FIGURE_TAKEN], figures[FIGURE_BRANCHES]));
        add_rate(text, "mispredicted", figures[FIGURE_MISPREDICTED], figures[FIGURE_BRANCHES]);
    }
    if (figures[FIGURE_FETCHES]) {
        g_string_append(text, "; fetch");
        add_latency(text, figures[FIGURE_FETCH_CYCLES], figures[FIGURE_FETCHES]);
        add_rate(text, "L1 miss", figures[FIGURE_FETCH_MISSES], figures[FIGURE_FETCHES]);
        add_rate(text, "TLB miss", figures[FIGURE_FETCH_TLB_MISSES], figures[FIGURE_FETCHES]);
    }
    return g_string_free(text, false);
}

static uint64_t count_of(const struct listing_column *column, struct tally tally)
{
    return column->exact ? tally.weight : tally.samples;
}

static int samples_width(const struct listing_column *column)
{
    return MAX(column->exact ? COUNT_WIDTH : SAMPLES_WIDTH,
               text_columns(column->name) + 2 - SHARE_WIDTH);
}

static void print_heading(const struct listing *listing, struct output *output)
{
    output_format(output, "# %s in %s, %u-bit code\n", symbol_name(listing->function),
                  listing->function->image->name, listing->bits);
    for (uint32_t i = 0; i < listing->columns->len; i++) {
        const struct listing_column *const column = column_at(listing, i);
        g_autofree char *title = summary_event_title(&listing->run->events[column->event]);

        output_format(output, "# %s: %" PRIu64 " %s, %.2f%% of the run\n", title,
                      count_of(column, column->function), column->exact ? "exactly" : "samples",
                      percent_of(column->function.weight, column->run.weight));
    }
    output_text(output, "#\n#");
    for (uint32_t i = 0; i < listing->columns->len; i++)
        output_padded(output, column_at(listing, i)->name,
                      SHARE_WIDTH + samples_width(column_at(listing, i)) - (i == 0));
    output_char(output, '\n');
}

/* With no `tallies`, blanks. */
static void print_tallies(const struct listing *listing, const struct tally *tallies,
                          struct output *output)
{
    for (uint32_t i = 0; i < listing->columns->len; i++) {
        const struct listing_column *const column = column_at(listing, i);

        if (tallies && tallies[i].samples) {
            output_share(output, tallies[i].weight, column->function.weight, SHARE_WIDTH);
            output_decimal(output, count_of(column, tallies[i]), samples_width(column), ' ');
        } else {
            output_padded(output, "", SHARE_WIDTH + samples_width(column));
        }
    }
}

static void print_source(const struct listing *listing, const struct listing_row *row,
                         struct output *output)
{
    print_tallies(listing, nullptr, output);
    output_style(output, STYLE_FAINT);
    output_format(output, "  %s", row->line->text);
    if (row->line->function)
        output_format(output, " (%s, inlined)", row->line->function);
    if (row->source)
        output_format(output, "  %s", row->source + strspn(row->source, " "));
    output_style(output, STYLE_PLAIN);
    output_char(output, '\n');
}

static void print_instruction(const struct listing *listing, const struct listing_row *row,
                              struct output *output)
{
    g_autofree char *figures = describe_figures(row->figures);

    print_tallies(listing, row->tallies, output);
    output_format(output, "      %" PRIx64 ":  ", row->address);
    output_padded(output, row->text, *figures ? -INSTRUCTION_WIDTH : 0);
    output_format(output, "%s%s\n", *figures ? " " : "", figures);
}

void listing_print(const struct listing *listing, struct output *output)
{
    const struct source_line *shown = nullptr;

    print_heading(listing, output);
    for (uint32_t i = 0; i < listing->rows->len; i++) {
        const struct listing_row *const row = &g_array_index(listing->rows, struct listing_row, i);

        if (row->line && !(shown && g_str_equal(shown->text, row->line->text))) {
            print_source(listing, row, output);
            shown = row->line;
        }
        print_instruction(listing, row, output);
    }
}

static void append_tally(json_object *events, const char *event, struct tally tally,
                         struct tally whole)
{
    json_object *const json = json_append_object(events);

    json_put_text(json, "event", event);
    json_put_number(json, "samples", tally.samples);
    json_put_number(json, "weight", tally.weight);
    json_put_real(json, "percent", percent_of(tally.weight, whole.weight));
}

static void put_row(json_object *json, const struct listing *listing, const struct listing_row *row)
{
    json_put_hex(json, "address", row->address);
    json_put_number(json, "size", row->size);
    json_put_text(json, "text", row->text);
    json_put_text(json, "line", row->line ? row->line->text : nullptr);
    json_put_text(json, "inlined", row->line ? row->line->function : nullptr);
    json_put_text(json, "source", row->source);

    json_object *const events = json_put_array(json, "events");
    json_object *const figures = json_put_object(json, "ibs");

    for (uint32_t i = 0; i < listing->columns->len; i++)
        append_tally(events, column_at(listing, i)->name, row->tallies[i],
                     column_at(listing, i)->function);
    for (size_t i = 0; i < FIGURES; i++) {
        if (row->figures[i])
            json_put_number(figures, figure_names[i], row->figures[i]);
    }
}

json_object *listing_to_json(const struct listing *listing)
{
    json_object *const json = json_object_new_object();

    json_put_text(json, "symbol", symbol_name(listing->function));
    json_put_text(json, "image", listing->function->image->name);
    json_put_number(json, "bits", listing->bits);

    json_object *const events = json_put_array(json, "events");
    json_object *const rows = json_put_array(json, "instructions");

    for (uint32_t i = 0; i < listing->columns->len; i++) {
        const struct listing_column *const column = column_at(listing, i);

        append_tally(events, column->name, column->function, column->run);
        json_put_flag(json_object_array_get_idx(events, i), "modelled",
                      listing->run->events[column->event].modelled);
    }
    for (uint32_t i = 0; i < listing->rows->len; i++)
        put_row(json_append_object(rows), listing,
                &g_array_index(listing->rows, struct listing_row, i));
    return json;
}
