/* The store of pages, and their matching once a recording is read. */
#include "host/match/kept.h"

#include "host/base/error.h"
#include "host/match/matcher.h"

enum {
    PAGES_MAX = 16384
};

/* The content of its chunk. */
struct page_content {
    uint32_t number;
    uint32_t kernel;
    uint64_t address;
    uint8_t bytes[VPMU_PAGE_SIZE];
};

struct kept_page {
    struct page_content content;
    bool exported;
    bool matched;
    struct outside_origin origin; /* once it is */
};

struct kept_code {
    GHashTable *by_number;
    GHashTable *by_content; /* a set */
    struct images *images;  /* or NULL */
    GArray *given;          /* these two are made for the first page that needs them */
    struct matcher *matcher;
};

static guint hash_page(const void *key)
{
    const struct page_content *content = key;
    g_autoptr(GBytes) bytes = g_bytes_new_static(content->bytes, sizeof content->bytes);

    return g_bytes_hash(bytes) ^ (guint)(content->address / VPMU_PAGE_SIZE);
}

static gboolean is_same_page(const void *left, const void *right)
{
    const struct page_content *a = left;
    const struct page_content *b = right;

    return outside_page_of(a->address) == outside_page_of(b->address) && a->kernel == b->kernel &&
           memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

struct kept_code *kept_code_new(void)
{
    struct kept_code *code = g_new0(struct kept_code, 1);

    code->by_number = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    code->by_content = g_hash_table_new(hash_page, is_same_page);
    return code;
}

void kept_code_free(struct kept_code *code)
{
    g_hash_table_unref(code->by_content);
    g_hash_table_unref(code->by_number);
    g_clear_pointer(&code->matcher, matcher_free);
    g_clear_pointer(&code->given, g_array_unref);
    g_free(code);
}

static struct kept_page *page_at(const struct kept_code *code, uint32_t number)
{
    return g_hash_table_lookup(code->by_number, GUINT_TO_POINTER(number));
}

/* NULL if its number is past the limit, or taken. */
static struct kept_page *keep(struct kept_code *code, const struct page_content *content)
{
    if (content->number == 0 || content->number > PAGES_MAX || page_at(code, content->number))
        return NULL;

    struct kept_page *page = g_new0(struct kept_page, 1);

    page->content = *content;
    g_hash_table_insert(code->by_number, GUINT_TO_POINTER(content->number), page);
    return page;
}

uint32_t kept_code_add(struct kept_code *code, const uint8_t *page, uint64_t address, bool kernel)
{
    struct page_content content = {g_hash_table_size(code->by_number) + 1, kernel, address};

    memcpy(content.bytes, page, sizeof content.bytes);

    struct kept_page *kept = g_hash_table_lookup(code->by_content, &content);

    if (!kept && (kept = keep(code, &content)))
        g_hash_table_add(code->by_content, kept);
    return kept ? kept->content.number : 0;
}

uint32_t kept_code_number(const struct mmap_record *map)
{
    const size_t length = strlen(OUTSIDE_KEPT_CODE);

    if (map->path.size != length || memcmp(map->path.data, OUTSIDE_KEPT_CODE, length) != 0)
        return 0;
    return (uint32_t)(map->offset / VPMU_PAGE_SIZE);
}

struct bp_bytes kept_code_export(struct kept_code *code, uint32_t number)
{
    struct kept_page *page = page_at(code, number);

    if (!page || page->exported)
        return (struct bp_bytes){0};
    page->exported = true;
    return (struct bp_bytes){&page->content, sizeof page->content};
}

bool kept_code_import(struct kept_code *code, struct bp_bytes content)
{
    struct page_content aligned;

    if (content.size != sizeof aligned)
        return false;
    memcpy(&aligned, content.data, sizeof aligned);
    return keep(code, &aligned) != NULL;
}

void kept_code_offer(struct kept_code *code, struct images *images)
{
    code->images = images;
}

static const struct outside_origin *origin_of(struct kept_code *code, struct kept_page *page)
{
    const struct page_content *content = &page->content;

    if (!code->matcher) {
        code->given = images_given(code->images);
        code->matcher = matcher_new(code->given);
    }
    if (!page->matched)
        page->origin =
            matcher_match(code->matcher, content->bytes, content->address, content->kernel).origin;
    page->matched = true;
    return &page->origin;
}

static const struct image *given_image(const struct kept_code *code, uint32_t index)
{
    return g_array_index(code->given, struct given_image, index).image;
}

bool kept_code_place(struct kept_code *code, struct mmap_record *map)
{
    struct kept_page *page = page_at(code, kept_code_number(map));
    const struct outside_origin *origin = page && code->images ? origin_of(code, page) : NULL;

    if (!origin || origin->image == OUTSIDE_NO_IMAGE)
        return false;

    const struct image *image = given_image(code, origin->image);

    *map = (struct mmap_record){map->start + origin->start,
                                outside_origin_length(origin),
                                origin->offset + origin->start,
                                {image->build_id.bytes, image->build_id.size},
                                {image->raw_path, strlen(image->raw_path)}};
    return true;
}

static bool was_matched_at_the_time(const struct kept_code *code, const struct image *image)
{
    const GPtrArray *all = images_list(code->images);

    for (guint i = 0; i < all->len; i++) {
        const struct image *other = all->pdata[i];

        if (other->recorded && build_id_equal(&other->identity, &image->identity))
            return true;
    }
    return false;
}

void kept_code_warn(struct kept_code *code)
{
    if (!code->matcher)
        return;
    for (guint i = 0; i < code->given->len; i++) {
        if (was_matched_at_the_time(code, given_image(code, i)))
            matcher_vouch_for(code->matcher, i);
    }
    matcher_warn(code->matcher);
}
