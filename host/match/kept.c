/* The store of pages, and their matching once a recording is read. */
#include "host/match/kept.h"

#include <unistd.h>

#include "host/base/x86.h"
#include "host/match/matcher.h"

struct kept_page {
    struct outside_code content; /* all that the recording has so far */
    bool matched;
    uint64_t tried;               /* the page address at which it last was */
    struct outside_origin origin; /* once it is */
};

struct kept_code {
    GHashTable *by_number;
    int file; /* or -1 */
    struct outside_code chunk;
    struct images *images; /* or nullptr */
    GArray *given;         /* these two are made for the first page that needs them */
    struct matcher *matcher;
};

struct kept_code *kept_code_new(void)
{
    struct kept_code *code = g_new0(struct kept_code, 1);

    code->by_number = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    code->file = -1;
    return code;
}

void kept_code_free(struct kept_code *code)
{
    if (code->file >= 0)
        close(code->file);
    g_hash_table_unref(code->by_number);
    g_clear_pointer(&code->matcher, matcher_free);
    g_clear_pointer(&code->given, g_array_unref);
    g_free(code);
}

void kept_code_follow(struct kept_code *code, int file)
{
    code->file = file;
}

static struct kept_page *page_at(const struct kept_code *code, uint32_t number)
{
    return g_hash_table_lookup(code->by_number, GUINT_TO_POINTER(number));
}

/* Adds `part` to its page, and leaves in it only what was new. Returns whether anything was. */
static bool take_news(struct kept_code *code, struct outside_code *part)
{
    struct kept_page *page = page_at(code, part->number);
    bool grown = false;

    if (!page) {
        page = g_new(struct kept_page, 1);
        *page = (struct kept_page){{part->number, part->kernel, part->address}};
        g_hash_table_insert(code->by_number, GUINT_TO_POINTER(part->number), page);
    }
    for (size_t i = 0; i < sizeof part->ran; i++) {
        part->ran[i] &= ~page->content.ran[i];
        part->calls[i] &= part->ran[i];
        page->content.ran[i] |= part->ran[i];
        page->content.calls[i] |= part->calls[i];
        grown |= part->ran[i] != 0;
    }
    for (size_t at = 0; grown && at < sizeof part->bytes; at++) {
        part->bytes[at] *= outside_bit(part->ran, at);
        page->content.bytes[at] |= part->bytes[at];
    }
    page->matched &= !grown;
    return grown;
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
    const ssize_t size = sizeof code->chunk;

    if (number == 0 || pread(code->file, &code->chunk, size, (number - 1) * size) != size ||
        !take_news(code, &code->chunk))
        return (struct bp_bytes){};
    return (struct bp_bytes){&code->chunk, size};
}

bool kept_code_import(struct kept_code *code, struct bp_bytes content)
{
    if (content.size != sizeof code->chunk)
        return false;
    memcpy(&code->chunk, content.data, content.size);
    return code->chunk.number - 1 < OUTSIDE_KEPT_MAX && take_news(code, &code->chunk);
}

void kept_code_offer(struct kept_code *code, struct images *images)
{
    code->images = images;
}

static void match_at(struct kept_code *code, struct kept_page *page, uint64_t start)
{
    const struct outside_code *content = &page->content;
    const struct seen_page seen = {content->bytes, content->ran, content->calls};
    const uint64_t address = start + content->address % VPMU_PAGE_SIZE;

    if (!code->matcher) {
        code->given = images_given(code->images);
        code->matcher = matcher_new(code->given);
    }
    page->origin = matcher_match(code->matcher, seen, address, content->kernel).origin;
    page->matched = true;
    page->tried = start;
}

/* Code that first ran at a boot-time address may fit a list of symbols only where it runs now. */
static const struct outside_origin *origin_of(struct kept_code *code, struct kept_page *page,
                                              uint64_t start)
{
    if (!page->matched)
        match_at(code, page, outside_page_of(page->content.address));
    if (page->origin.image == OUTSIDE_NO_IMAGE && page->tried != start)
        match_at(code, page, start);
    return &page->origin;
}

static const struct image *given_image(const struct kept_code *code, uint32_t index)
{
    return g_array_index(code->given, struct given_image, index).image;
}

/* How far the page's last call reaches into the next, where its return address must be named. */
static unsigned overhang(const struct outside_code *content, const struct outside_origin *origin)
{
    for (unsigned past = 1; origin->end == VPMU_PAGE_SIZE && past < X86_CALL_LENGTH; past++) {
        if (outside_bit(content->calls, VPMU_PAGE_SIZE + past - X86_CALL_LENGTH))
            return past;
    }
    return 0;
}

bool kept_code_place(struct kept_code *code, struct mmap_record *map)
{
    struct kept_page *page = page_at(code, kept_code_number(map));
    const struct outside_origin *origin =
        page && code->images ? origin_of(code, page, map->start) : nullptr;

    if (!origin || origin->image == OUTSIDE_NO_IMAGE)
        return false;

    const struct image *image = given_image(code, origin->image);

    *map = (struct mmap_record){map->start + origin->start,
                                origin->end - origin->start + overhang(&page->content, origin),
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
