/* Says which image a page of running code is from, by its bytes. Where in doubt, it says none. */
#ifndef HOST_OUTSIDE_MATCHER_H
#define HOST_OUTSIDE_MATCHER_H

#include "host/symbols/images.h"
#include "host/vpmu/outside/protocol.h"

/* `given` has struct given_image, and must outlive the matcher. An image's index is its own there.
 */
struct matcher *matcher_new(const GArray *given);
void matcher_free(struct matcher *matcher);

/* `page` holds `address`, at which code is about to run. */
struct outside_match matcher_match(struct matcher *matcher, const uint8_t *page, uint64_t address,
                                   bool kernel);

/* Whether some code was found to be this image's. */
bool matcher_has_seen(const struct matcher *matcher, uint32_t image);

/* One line for each image that the user named, and that is not what ran. */
GPtrArray *matcher_complaints(const struct matcher *matcher);

#endif
