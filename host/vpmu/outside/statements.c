/* Keeps each page's maps, and takes back those that other code has made untrue. */
#include "host/vpmu/outside/statements.h"

#include <glib.h>

/* Those of one page do not overlap. */
struct statement {
    const struct outside_origin *origin;
    uint64_t sample; /* the last that relied on it */
};

struct statements {
    uint32_t pid;
    GHashTable *by_page; /* an array of struct statement */
};

void outlet_write(struct outlet outlet, uint32_t pid, struct bp_record record)
{
    record.time = outlet.time;
    record.task = (struct bp_task_id){pid, pid};
    (void)bp_buffer_record(outlet.buffer, &record, BP_RANK_RESERVED);
}

struct statements *statements_new(uint32_t pid)
{
    struct statements *statements = g_new(struct statements, 1);

    statements->pid = pid;
    statements->by_page =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_array_unref);
    return statements;
}

void statements_free(struct statements *statements)
{
    g_hash_table_unref(statements->by_page);
    g_free(statements);
}

void statements_forget(struct statements *statements)
{
    g_hash_table_remove_all(statements->by_page);
}

static GArray *statements_of(struct statements *statements, uint64_t page)
{
    GArray *stated = g_hash_table_lookup(statements->by_page, GSIZE_TO_POINTER(page));

    if (!stated) {
        stated = g_array_new(false, false, sizeof(struct statement));
        g_hash_table_insert(statements->by_page, GSIZE_TO_POINTER(page), stated);
    }
    return stated;
}

static bool has_image(const struct outside_origin *origin)
{
    return origin->image != OUTSIDE_NO_IMAGE;
}

/* `offset` is in the file, for the page's first byte. */
static void write_map(const struct statements *statements, struct outlet outlet, uint64_t page,
                      const struct outside_origin *origin, uint64_t offset,
                      const struct outside_image *image)
{
    const unsigned start = has_image(origin) ? origin->start : 0;
    const unsigned end = has_image(origin) ? origin->end : VPMU_PAGE_SIZE;
    const uint64_t numbers[] = {page + start, end - start, offset + start};

    outlet_write(outlet, statements->pid,
                 (struct bp_record){.kind = BP_MASK_MMAP,
                                    .number_count = G_N_ELEMENTS(numbers),
                                    .numbers = numbers,
                                    .string_count = 2,
                                    .strings = {{image->build_id, image->build_id_size},
                                                {image->name, strlen(image->name)}}});
}

static bool is_at(const struct outside_origin *origin, const struct claim *claim)
{
    return outside_origin_covers(origin, claim->address % VPMU_PAGE_SIZE);
}

static bool is_rival(const struct outside_origin *stated, const struct claim *claim)
{
    const struct outside_origin *origin = claim->origin;

    return stated != origin && (!has_image(origin) || is_at(stated, claim) ||
                                (stated->start < origin->end && origin->start < stated->end));
}

static bool has_same_names(const struct outside_origin *a, const struct outside_origin *b)
{
    if (!has_image(a) || !has_image(b))
        return a->image == b->image;
    return outside_origin_is(a, b->image) && a->own == b->own;
}

/* One sample has one version of kept code, and the inner frame's is the newer. */
static bool serves(const struct statement *statement, const struct claim *claim)
{
    const struct outside_origin *stated = statement->origin;
    const struct outside_origin *origin = claim->origin;

    if (!is_at(origin, claim) || !is_at(stated, claim) || !has_same_names(origin, stated))
        return false;
    if (has_image(origin))
        return origin->image == stated->image;
    return origin == stated || statement->sample == claim->sample;
}

/* Takes back its rivals, and returns the claim's own statement. */
static struct statement *restate(struct statements *statements, struct outlet outlet,
                                 GArray *stated, const struct claim *claim)
{
    static const struct outside_image nameless = {.name = OUTSIDE_NAMELESS_CODE};
    static const struct outside_image kept = {.name = OUTSIDE_KEPT_CODE};
    const struct outside_origin *origin = claim->origin;
    const uint64_t page = outside_page_of(claim->address);

    for (guint i = stated->len; i-- > 0;) {
        const struct outside_origin *old = g_array_index(stated, struct statement, i).origin;

        if (!is_rival(old, claim))
            continue;
        /* A kept page's map takes back all others by itself. */
        if ((has_image(old) || outside_origin_kept(old)) && !outside_origin_kept(origin))
            write_map(statements, outlet, page, old, page, &nameless);
        g_array_remove_index_fast(stated, i);
    }
    for (guint i = 0; i < stated->len; i++) {
        if (g_array_index(stated, struct statement, i).origin == origin)
            return &g_array_index(stated, struct statement, i);
    }
    if (has_image(origin) || outside_origin_kept(origin))
        write_map(statements, outlet, page, origin, origin->offset,
                  has_image(origin) ? claim->image : &kept);
    g_array_append_val(stated, ((struct statement){origin}));
    return &g_array_index(stated, struct statement, stated->len - 1);
}

bool statements_claim(struct statements *statements, struct outlet outlet,
                      const struct claim *claim)
{
    GArray *stated = statements_of(statements, outside_page_of(claim->address));

    for (guint i = 0; i < stated->len; i++) {
        struct statement *statement = &g_array_index(stated, struct statement, i);

        if (serves(statement, claim)) {
            statement->sample = claim->sample;
            return true;
        }
        if (statement->sample == claim->sample && is_rival(statement->origin, claim) &&
            !has_same_names(claim->origin, statement->origin))
            return false;
    }
    restate(statements, outlet, stated, claim)->sample = claim->sample;
    return true;
}
