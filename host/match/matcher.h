/* Says which image a page of running code is from, by its bytes. Where in doubt, it says none. */
#ifndef HOST_MATCH_MATCHER_H
#define HOST_MATCH_MATCHER_H

#include "host/match/fit.h"
#include "host/symbols/images.h"

/* `given` has struct given_image, and must outlive the matcher. Images go by their index in it. */
struct matcher *matcher_new(const GArray *given);
void matcher_free(struct matcher *matcher);

/* `page` holds `address`, at which code is about to run. */
struct outside_match matcher_match(struct matcher *matcher, struct seen_page page, uint64_t address,
                                   bool kernel);

struct outside_image matcher_describe(const struct matcher *matcher, uint32_t index);

/* `images` has a bit for each. */
struct outside_differences matcher_differences(const struct matcher *matcher, uint64_t images);

/* Whether some code was found to be this image's. */
bool matcher_has_seen(const struct matcher *matcher, uint32_t image);

/* Some code is known to be this image's, though the matcher has not seen it. */
void matcher_vouch_for(struct matcher *matcher, uint32_t image);

/* Names each image that the user named, and that is not what ran. */
void matcher_warn(const struct matcher *matcher);

#endif
