/* An index of short runs of bytes, taken from the images at intervals. */
#include "host/match/snippets.h"

#include "host/vpmu/outside/hash.h"

enum {
    SNIPPET_SIZE = 2 * sizeof(uint64_t),
    /* A large image has many to a page even with gaps; a small one may have a few in all. */
    STRIDE = 2 * SNIPPET_SIZE,
    WIDE_STRIDE = 8 * SNIPPET_SIZE,
    LARGE_IMAGE = 1 << 20,
    SHARERS_MAX = 32, /* of one snippet: more, and it says nothing */
    LEADS_MAX = 256,
};

struct snippet {
    struct lead place;
    uint32_t next; /* with the same bytes: its index plus one, or 0 */
    uint32_t sharers;
};

struct snippets {
    GHashTable *latest; /* from a key to an index plus one */
    GArray *all;
};

struct snippets *snippets_new(void)
{
    struct snippets *snippets = g_new(struct snippets, 1);

    snippets->latest = g_hash_table_new(nullptr, nullptr);
    snippets->all = g_array_new(false, false, sizeof(struct snippet));
    return snippets;
}

void snippets_free(struct snippets *snippets)
{
    g_hash_table_unref(snippets->latest);
    g_array_unref(snippets->all);
    g_free(snippets);
}

/* nullptr for padding. */
static void *key_of(const uint8_t *bytes)
{
    uint64_t halves[2];

    memcpy(halves, bytes, sizeof halves);
    return halves[0] == halves[1] ? nullptr
                                  : GSIZE_TO_POINTER(hash_words(0, halves[0], halves[1], 32));
}

static const struct snippet *snippet_at(const struct snippets *snippets, uint32_t number)
{
    return number ? &g_array_index(snippets->all, struct snippet, number - 1) : nullptr;
}

static void add(struct snippets *snippets, void *key, struct lead place)
{
    const uint32_t next = GPOINTER_TO_UINT(g_hash_table_lookup(snippets->latest, key));
    const struct snippet snippet = {place, next,
                                    next ? snippet_at(snippets, next)->sharers + 1 : 1};

    g_array_append_val(snippets->all, snippet);
    g_hash_table_insert(snippets->latest, key, GUINT_TO_POINTER(snippets->all->len));
}

void snippets_add(struct snippets *snippets, uint32_t image, struct object *code,
                  const GArray *stretches)
{
    size_t taken = 0;

    for (guint i = 0; i < stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(stretches, struct stretch, i);
        const struct bp_bytes file = object_bytes_at(code, stretch->start);
        const size_t size = MIN(file.size, stretch->end - stretch->start);
        const size_t stride = taken + size > LARGE_IMAGE ? WIDE_STRIDE : STRIDE;

        for (size_t at = 0; at < size && at + SNIPPET_SIZE <= file.size; at += stride) {
            void *key = key_of((const uint8_t *)file.data + at);

            if (key)
                add(snippets, key, (struct lead){image, stretch->start + at});
        }
        taken += size;
    }
}

static void add_lead(GArray *leads, struct lead lead)
{
    for (guint i = 0; i < leads->len; i++) {
        const struct lead *known = &g_array_index(leads, struct lead, i);

        if (known->image == lead.image && known->own == lead.own)
            return;
    }
    g_array_append_val(leads, lead);
}

GArray *snippets_find(const struct snippets *snippets, const uint8_t *page)
{
    GArray *leads = g_array_new(false, false, sizeof(struct lead));

    for (unsigned at = 0; at + SNIPPET_SIZE <= VPMU_PAGE_SIZE && leads->len < LEADS_MAX; at++) {
        const void *found = g_hash_table_lookup(snippets->latest, key_of(page + at));
        const struct snippet *snippet = snippet_at(snippets, GPOINTER_TO_UINT(found));

        for (; snippet && snippet->sharers <= SHARERS_MAX;
             snippet = snippet_at(snippets, snippet->next))
            add_lead(leads, (struct lead){snippet->place.image, snippet->place.own - at});
    }
    return leads;
}
