/* Finds out which image a page of code is from, by asking the host once for each. */
#ifndef HOST_VPMU_OUTSIDE_PAGES_H
#define HOST_VPMU_OUTSIDE_PAGES_H

#include "host/vpmu/model/paging.h"
#include "host/vpmu/outside/protocol.h"

struct code_pages *code_pages_new(const struct vpmu_guest *guest, outside_ask_fn *ask);
void code_pages_free(struct code_pages *pages);

/*
 * Of the page that the running CPU has at `address`; NULL if it has none. Equal origins are one
 * pointer, which lasts as long as `pages`.
 */
const struct outside_origin *code_pages_identify(struct code_pages *pages, uint64_t address,
                                                 enum vpmu_mode mode);

/* For an image that some origin has named. */
const struct outside_image *code_pages_image(const struct code_pages *pages, uint32_t image);

/* Whether the page of `address` was no image's when it was last seen, but lay where one should. */
bool code_pages_is_usurped(const struct code_pages *pages, uint64_t address);

#endif
