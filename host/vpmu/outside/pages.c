/* A copy of each page as the host saw it tells whether its answer still holds. */
#include "host/vpmu/outside/pages.h"

#include <glib.h>

enum {
    PAGES_MAX = 8192,
    /* Processes take turns at one address, and the host is not to be asked at each turn. */
    RIVALS_MAX = 8,
    /* A kernel may keep variables among its code, so only so much around a block is compared. */
    NEIGHBOURHOOD = 128,
};

struct known_page {
    uint64_t address;         /* the key */
    struct known_page *older; /* of another program, at the same address */
    const struct outside_origin *origin;
    uint64_t asked; /* the address of the code that it was for */
    bool usurper;
    uint8_t bytes[VPMU_PAGE_SIZE];
    uint8_t variables[VPMU_PAGE_SIZE / CHAR_BIT]; /* as in struct outside_match */
};

struct code_pages {
    const struct vpmu_guest *guest;
    outside_ask_fn *ask;
    struct code_trails *trails; /* or nullptr */
    GHashTable *known[VPMU_MODES];
    unsigned counts[VPMU_MODES];
    GHashTable *origins;     /* a set */
    GHashTable *images;      /* by index */
    GHashTable *differences; /* by the bits of the images */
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

static void forget(void *data)
{
    struct known_page *page = data;

    g_clear_pointer(&page->older, forget);
    g_free(page);
}

struct code_pages *code_pages_new(const struct vpmu_guest *guest, outside_ask_fn *ask,
                                  struct code_trails *trails)
{
    struct code_pages *pages = g_new0(struct code_pages, 1);

    pages->guest = guest;
    pages->ask = ask;
    pages->trails = trails;
    for (unsigned mode = 0; mode < VPMU_MODES; mode++)
        pages->known[mode] = g_hash_table_new_full(g_int64_hash, g_int64_equal, forget, nullptr);
    pages->origins = g_hash_table_new_full(hash_origin, is_same_origin, g_free, nullptr);
    pages->images = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    pages->differences = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    return pages;
}

void code_pages_free(struct code_pages *pages)
{
    for (unsigned mode = 0; mode < VPMU_MODES; mode++)
        g_hash_table_unref(pages->known[mode]);
    g_hash_table_unref(pages->origins);
    g_hash_table_unref(pages->images);
    g_hash_table_unref(pages->differences);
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

/* A page of no image is not kept behind another, since its trail may go another way meanwhile. */
static void add_page(struct code_pages *pages, struct known_page *page, enum vpmu_mode mode)
{
    if (pages->counts[mode] >= PAGES_MAX) {
        g_hash_table_remove_all(pages->known[mode]);
        pages->counts[mode] = 0;
    }
    page->older = g_hash_table_lookup(pages->known[mode], page);
    g_hash_table_steal(pages->known[mode], page);
    g_hash_table_add(pages->known[mode], page);
    pages->counts[mode]++;

    unsigned room = mode == VPMU_USER ? RIVALS_MAX : 0;

    for (struct known_page **link = &page->older; *link;) {
        struct known_page *older = *link;

        if (room != 0 && older->origin->image != OUTSIDE_NO_IMAGE) {
            room--;
            link = &older->older;
        } else {
            *link = older->older;
            g_free(older);
            pages->counts[mode]--;
        }
    }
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
    add_page(pages, page, mode);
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
        return nullptr;
    while (page &&
           !(answers_for(page, address) && is_unchanged(pages, page, mapping.physical, size, mode)))
        page = page->older;
    if (!page)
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

const struct outside_differences *code_pages_differences(struct code_pages *pages, uint64_t images)
{
    struct outside_differences *known =
        g_hash_table_lookup(pages->differences, GSIZE_TO_POINTER(images));

    if (!known) {
        known = g_new0(struct outside_differences, 1);
        pages->ask(&(struct outside_request){OUTSIDE_DIFFERENCES, .images = images}, known,
                   sizeof *known);
        g_hash_table_insert(pages->differences, GSIZE_TO_POINTER(images), known);
    }
    return known;
}

bool code_pages_is_usurped(const struct code_pages *pages, uint64_t address)
{
    const uint64_t key = outside_page_of(address);
    const struct known_page *page = g_hash_table_lookup(pages->known[VPMU_KERNEL], &key);

    return page && page->usurper;
}
