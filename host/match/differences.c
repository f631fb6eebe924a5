/* Compares functions alone, as the matcher does: data tells nothing once a program has run. */
#include "host/match/differences.h"

constexpr uint64_t NO_PAGE = UINT64_MAX;

/* The first page from `own` on in which any of them has code. */
static uint64_t next_page(const struct compared_image *images, unsigned count, uint64_t own)
{
    uint64_t page = NO_PAGE;

    for (const struct compared_image *image = images; image < images + count; image++) {
        const guint index = stretch_first_after(image->stretches, own);

        if (index < image->stretches->len) {
            const uint64_t start = g_array_index(image->stretches, struct stretch, index).start;

            page = MIN(page, outside_page_of(MAX(start, own)));
        }
    }
    return page;
}

/* Puts its code of that page into zeros. Returns whether it has any. */
static bool copy_page(const struct compared_image *image, uint64_t own, uint8_t *page)
{
    bool any = false;

    for (guint i = stretch_first_after(image->stretches, own); i < image->stretches->len; i++) {
        const struct stretch_part part =
            stretch_part_in(image->code, &g_array_index(image->stretches, struct stretch, i), own);

        if (part.start >= VPMU_PAGE_SIZE)
            break;
        if (part.file.size != 0)
            memcpy(page + part.start, part.file.data, part.file.size);
        any |= part.file.size != 0;
    }
    return any;
}

/* Returns whether they differ in the page at `own`. */
static bool compare_page(const struct compared_image *images, unsigned count, uint64_t own,
                         struct outside_difference *difference)
{
    uint8_t first[VPMU_PAGE_SIZE] = {};
    uint64_t owners = copy_page(images, own, first) ? images->bit : 0;
    size_t same = VPMU_PAGE_SIZE;

    for (const struct compared_image *image = images + 1; image < images + count; image++) {
        uint8_t other[VPMU_PAGE_SIZE] = {};
        size_t at = 0;

        owners |= copy_page(image, own, other) ? image->bit : 0;
        while (at < same && first[at] == other[at])
            at++;
        same = at;
    }
    *difference = (struct outside_difference){own + same, owners};
    return same < VPMU_PAGE_SIZE;
}

struct outside_differences differences_find(const struct compared_image *images, unsigned count)
{
    struct outside_differences found = {};
    uint64_t page = next_page(images, count, 0);

    while (page != NO_PAGE && found.count < OUTSIDE_DIFFERENCES_MAX) {
        found.count += compare_page(images, count, page, &found.places[found.count]);
        page = page + VPMU_PAGE_SIZE ? next_page(images, count, page + VPMU_PAGE_SIZE) : NO_PAGE;
    }
    return found;
}
