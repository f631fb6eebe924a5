/* Finds the pages by which images that have some code in common can be told apart. */
#ifndef HOST_MATCH_DIFFERENCES_H
#define HOST_MATCH_DIFFERENCES_H

#include "host/match/fit.h"

struct compared_image {
    uint64_t bit;
    struct object *code;
    const GArray *stretches;
};

struct outside_differences differences_find(const struct compared_image *images, unsigned count);

#endif
