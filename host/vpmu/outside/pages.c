/* A copy of each page as the host saw it tells whether its answer still holds. */
#include "host/vpmu/outside/pages.h"

#include <glib.h>

enum {
    PAGES_MAX = 8192,
    /* A kernel may keep variables among its code, so only so much around a block is compared. */
    NEIGHBOURHOOD = 128,
};

struct known_page {
    uint64_t address; /* the key */
    const struct outside_origin *origin;
    uint64_t asked; /* the address of the code that it was for */
    bool usurper;
    uint8_t bytes[VPMU_PAGE_SIZE];
    uint8_t variables[VPMU_PAGE_SIZE / CHAR_BIT]; /* as in struct outside_match */
};

struct code_pages {
    const struct vpmu_guest *guest;
    outside_ask_fn *ask;
    struct code_trails *trails; /* or NULL */
    GHashTable *known[VPMU_MODES];
    GHashTable *origins; /* a set */
    GHashTable *images;  /* by index */
};

static guint hash_origin(const void *key)
{
    const struct outside_origin *origin = key;

    return (guint)(origin->own + origin->offset);
}

static gboolean is_same_origin(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct outside_origin)) == 0;
}

struct code_pages *code_pages_new(const struct vpmu_guest *guest, outside_ask_fn *ask,
                                  struct code_trails *trails)
{
    struct code_pages *pages = g_new(struct code_pages, 1);

    pages->guest = guest;
    pages->ask = ask;
    pages->trails = trails;
    for (unsigned mode = 0; mode < VPMU_MODES; mode++)
        pages->known[mode] = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    pages->origins = g_hash_table_new_full(hash_origin, is_same_origin, g_free, NULL);
    pages->images = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return pages;
}

void code_pages_free(struct code_pages *pages)
{
    for (unsigned mode = 0; mode < VPMU_MODES; mode++)
        g_hash_table_unref(pages->known[mode]);
    g_hash_table_unref(pages->origins);
    g_hash_table_unref(pages->images);
    g_free(pages);
}

static const struct outside_origin *keep(struct code_pages *pages,
                                         const struct outside_origin *like)
{
    struct outside_origin *origin = g_hash_table_lookup(pages->origins, like);

    if (!origin) {
        origin = g_memdup2(like, sizeof *origin);
        g_hash_table_add(pages->origins, origin);
    }
    return origin;
}

static const struct known_page *learn(struct code_pages *pages, uint64_t address,
                                      enum vpmu_mode mode, uint64_t frame)
{
    struct outside_request request = {OUTSIDE_CODE, .address = address,
                                      .kernel = mode == VPMU_KERNEL};
    struct known_page *page = g_new(struct known_page, 1);
    struct outside_match match = {.origin.image = OUTSIDE_NO_IMAGE};

    pages->guest->read_physical(frame, request.page, sizeof request.page);
    pages->ask(&request, &match, sizeof match);
    if (match.origin.image == OUTSIDE_NO_IMAGE && pages->trails)
        match.origin.offset =
            (uint64_t)VPMU_PAGE_SIZE *
            code_trails_find(pages->trails, request.page, address, request.kernel);
    page->address = outside_page_of(address);
    page->asked = address;
    page->origin = keep(pages, &match.origin);
    page->usurper = match.usurper;
    memcpy(page->bytes, request.page, sizeof page->bytes);
    memcpy(page->variables, match.variables, sizeof page->variables);
    if (g_hash_table_size(pages->known[mode]) == PAGES_MAX)
        g_hash_table_remove_all(pages->known[mode]);
    g_hash_table_add(pages->known[mode], page);
    return page;
}

/* Programs that are linked at one address share much code, so all of a user's page counts. */
static bool is_unchanged(const struct code_pages *pages, const struct known_page *page,
                         uint64_t physical, size_t code_size, enum vpmu_mode mode)
{
    const size_t within = physical % VPMU_PAGE_SIZE;
    const size_t reach = mode == VPMU_KERNEL ? NEIGHBOURHOOD : VPMU_PAGE_SIZE;
    const size_t start = within - MIN(within, reach);
    const size_t size = MIN(within + MAX(reach, code_size), VPMU_PAGE_SIZE) - start;
    uint8_t bytes[VPMU_PAGE_SIZE];

    pages->guest->read_physical(outside_page_of(physical) + start, bytes, size);
    return memcmp(bytes, page->bytes + start, size) == 0;
}

/* The rest of a page may be another image's, as a boot sector's next stage is. */
static bool answers_for(const struct known_page *page, uint64_t address)
{
    return address == page->asked || outside_origin_covers(page->origin, address % VPMU_PAGE_SIZE);
}

const struct outside_origin *code_pages_identify(struct code_pages *pages, uint64_t address,
                                                 size_t size, enum vpmu_mode mode)
{
    const uint64_t key = outside_page_of(address);
    const struct known_page *page = g_hash_table_lookup(pages->known[mode], &key);
    struct vpmu_mapping mapping;

    if (!vpmu_translate(pages->guest, address, &mapping))
        return NULL;
    if (!page || !answers_for(page, address) ||
        !is_unchanged(pages, page, mapping.physical, size, mode))
        page = learn(pages, address, mode, outside_page_of(mapping.physical));
    for (size_t at = address - key; at < MIN(address - key + size, VPMU_PAGE_SIZE); at++) {
        if (outside_bit(page->variables, at))
            page = learn(pages, key + at, mode, outside_page_of(mapping.physical));
    }
    if (outside_origin_kept(page->origin))
        code_trails_expect(pages->trails, outside_origin_kept(page->origin), page->bytes,
                           address - key, size);
    return page->origin;
}

const struct outside_origin *code_pages_edition(struct code_pages *pages,
                                                const struct outside_origin *origin)
{
    if (!outside_origin_kept(origin))
        return origin;

    struct outside_origin edition = *origin;

    edition.own = code_trails_length(pages->trails, outside_origin_kept(origin));
    return keep(pages, &edition);
}

const struct outside_origin *code_pages_overhang(struct code_pages *pages,
                                                 const struct outside_origin *origin, unsigned size)
{
    struct outside_origin next = *origin;

    next.start = 0;
    next.end = size;
    next.own += VPMU_PAGE_SIZE;
    next.offset += VPMU_PAGE_SIZE;
    return keep(pages, &next);
}

const struct outside_image *code_pages_image(struct code_pages *pages, uint32_t image)
{
    struct outside_image *known = g_hash_table_lookup(pages->images, GUINT_TO_POINTER(image));

    if (!known) {
        known = g_new0(struct outside_image, 1);
        pages->ask(&(struct outside_request){OUTSIDE_IMAGE, .image = image}, known, sizeof *known);
        g_hash_table_insert(pages->images, GUINT_TO_POINTER(image), known);
    }
    return known;
}

bool code_pages_read(const struct code_pages *pages, uint64_t address, uint8_t *page)
{
    struct vpmu_mapping mapping;

    if (!vpmu_translate(pages->guest, address, &mapping))
        return false;
    pages->guest->read_physical(outside_page_of(mapping.physical), page, VPMU_PAGE_SIZE);
    return true;
}

bool code_pages_is_usurped(const struct code_pages *pages, uint64_t address)
{
    const uint64_t key = outside_page_of(address);
    const struct known_page *page = g_hash_table_lookup(pages->known[VPMU_KERNEL], &key);

    return page && page->usurper;
}
