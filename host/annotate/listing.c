/* Lays a function's samples beside its instructions. */
#include "host/annotate/listing.h"

#include <inttypes.h>

#include "host/base/error.h"
#include "host/symbols/lines.h"

static bool find_code(const struct symbol *function, struct machine_code *code, GError **error)
{
    struct image *const image = function->image;
    const char *const name = symbol_name(function);

    image_find_files(image);
    if (image->state == IMAGE_REBUILT)
        return refuse(error,
                      "cannot annotate %s: %s was rebuilt since the recording, and holds other "
                      "code (give the old file with --image, or record again)",
                      name, image->stranger);
    if (image->code)
        code->bytes = object_bytes_at(image->code, function->start);
    if (!code->bytes.size)
        return refuse(error,
                      "cannot annotate %s: no file has the code of %s (give it with --image)", name,
                      image->path);
    code->address = function->start;
    code->bytes.size = MIN(code->bytes.size, function->size);
    code->bits = image->code->bits;
    return true;
}

/* A fetch is sampled at the start of a block of bytes, which need not be that of an instruction. */
static unsigned choose_bits(const struct run *run, const struct machine_code *code,
                            const GArray *spots)
{
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint64_t));

    for (uint32_t i = 0; i < spots->len; i++) {
        const struct spot *const spot = &g_array_index(spots, struct spot, i);

        if (run->events[spot->event].event.type != BP_TYPE_IBS_FETCH)
            g_array_append_val(starts, spot->address);
    }
    return likeliest_bits(code, starts);
}

static GArray *make_columns(const struct listing_plan *plan, const GArray *spots)
{
    GArray *const columns = g_array_new(false, false, sizeof(struct listing_column));
    struct tally *const sums = g_new0(struct tally, plan->run->event_count);

    for (uint32_t i = 0; i < spots->len; i++) {
        const struct spot *const spot = &g_array_index(spots, struct spot, i);

        tally_add(&sums[spot->event], spot->tally);
    }
    for (uint32_t event = 0; event < plan->run->event_count; event++) {
        const struct listing_column column = {plan->run->events[event].name, event, sums[event],
                                              spots_total(plan->spots, event),
                                              run_event_is_exact(&plan->run->events[event])};

        if (column.function.samples)
            g_array_append_val(columns, column);
    }
    g_free(sums);
    return columns;
}

static char *with_target_name(const struct symbol *function, const struct instruction *instruction)
{
    const struct symbol *const target =
        instruction->has_target ? image_symbol_at(function->image, instruction->target) : nullptr;

    if (!target)
        return g_strdup(instruction->text);
    if (instruction->target == target->start)
        return g_strdup_printf("%s <%s>", instruction->text, symbol_name(target));
    return g_strdup_printf("%s <%s+0x%" PRIx64 ">", instruction->text,
                           target == function ? "" : symbol_name(target),
                           instruction->target - target->start);
}

static struct listing_row make_row(const struct listing_plan *plan, const struct listing *listing,
                                   const struct machine_code *code, uint64_t address)
{
    struct image *const image = listing->function->image;
    const struct instruction instruction = disassemble(code, address, plan->syntax);
    struct listing_row row = {
        .address = address,
        .size = instruction.size,
        .text = with_target_name(listing->function, &instruction),
        .tallies = g_new0(struct tally, listing->columns->len),
    };

    g_free(instruction.text);
    if (plan->sources && image->debug) {
        const struct source_line *const line =
            place_source(images_place(image->owner, image, address));

        row.line = line->line ? line : nullptr;
        row.source = sources_text(plan->sources, line, image->debug->path);
    }
    return row;
}

static void add_spot(const struct listing *listing, struct listing_row *row,
                     const struct spot *spot)
{
    for (uint32_t i = 0; i < listing->columns->len; i++) {
        if (g_array_index(listing->columns, struct listing_column, i).event == spot->event)
            tally_add(&row->tallies[i], spot->tally);
    }
    for (size_t i = 0; i < FIGURES; i++)
        row->figures[i] += spot->figures[i];
}

static void clear_row(void *element)
{
    struct listing_row *const row = element;

    g_free(row->text);
    g_free(row->source);
    g_free(row->tallies);
}

static void make_rows(const struct listing_plan *plan, struct listing *listing,
                      const struct machine_code *code, const GArray *spots)
{
    uint32_t next_spot = 0;

    for (size_t offset = 0; offset < code->bytes.size;) {
        struct listing_row row = make_row(plan, listing, code, code->address + offset);

        offset += row.size;
        for (; next_spot < spots->len; next_spot++) {
            const struct spot *const spot = &g_array_index(spots, struct spot, next_spot);

            if (spot->address - code->address >= offset)
                break;
            add_spot(listing, &row, spot);
        }
        g_array_append_val(listing->rows, row);
    }
}

struct listing *listing_new(const struct listing_plan *plan, const struct symbol *function,
                            GError **error)
{
    struct machine_code code = {};

    if (!find_code(function, &code, error))
        return nullptr;

    g_autoptr(GArray) spots = spots_in(plan->spots, function);
    struct listing *const listing = g_new(struct listing, 1);

    code.bits = plan->bits ? plan->bits : choose_bits(plan->run, &code, spots);
    *listing = (struct listing){
        .run = plan->run,
        .function = function,
        .bits = code.bits,
        .columns = make_columns(plan, spots),
        .rows = g_array_new(false, false, sizeof(struct listing_row)),
    };
    g_array_set_clear_func(listing->rows, clear_row);
    if (plan->sources && !function->image->debug)
        note("%s has no line numbers, so no source is shown (build it with -g)",
             function->image->name);
    else if (plan->sources && !lines_are_readable(function->image->debug))
        note("no source is shown for %s: " LINES_UNREADABLE, function->image->name);
    make_rows(plan, listing, &code, spots);
    return listing;
}

void listing_free(struct listing *listing)
{
    g_array_unref(listing->columns);
    g_array_unref(listing->rows);
    g_free(listing);
}
