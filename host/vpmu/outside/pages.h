/* Finds out which image a page of code is from, by asking the host once for each. */
#ifndef HOST_VPMU_OUTSIDE_PAGES_H
#define HOST_VPMU_OUTSIDE_PAGES_H

#include "host/vpmu/model/paging.h"
#include "host/vpmu/outside/trails.h"

/* Pages of no image get a trail, unless `trails` is nullptr. */
struct code_pages *code_pages_new(const struct vpmu_guest *guest, outside_ask_fn *ask,
                                  struct code_trails *trails);
void code_pages_free(struct code_pages *pages);

/*
 * Of the page that the running CPU has at `address`, where `size` bytes of code begin; nullptr if
 * it has none. Equal origins are one pointer, which lasts as long as `pages`.
 */
const struct outside_origin *code_pages_identify(struct code_pages *pages, uint64_t address,
                                                 size_t size, enum vpmu_mode mode);

/* The same origin; but for a page with a trail, another one each time that has grown. */
const struct outside_origin *code_pages_edition(struct code_pages *pages,
                                                const struct outside_origin *origin);

/* Of the first `size` bytes of the next page, in which the last instruction of an image's ends. */
const struct outside_origin *
code_pages_overhang(struct code_pages *pages, const struct outside_origin *origin, unsigned size);

const struct outside_image *code_pages_image(struct code_pages *pages, uint32_t image);

/* `images` has a bit for each. */
const struct outside_differences *code_pages_differences(struct code_pages *pages, uint64_t images);

/* Whether the page of `address` was no image's when it was last seen, but lay where one should. */
bool code_pages_is_usurped(const struct code_pages *pages, uint64_t address);

#endif
