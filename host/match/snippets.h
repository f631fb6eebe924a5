/* Finds where in the images a page of code may be from, whatever its address. */
#ifndef HOST_MATCH_SNIPPETS_H
#define HOST_MATCH_SNIPPETS_H

#include "host/match/fit.h"

/* A guess that the page's first byte is at `own` in an image. */
struct lead {
    uint32_t image;
    uint64_t own;
};

struct snippets *snippets_new(void);
void snippets_free(struct snippets *snippets);

void snippets_add(struct snippets *snippets, uint32_t image, struct object *code,
                  const GArray *stretches);

/* Distinct struct lead, and not very many. */
GArray *snippets_find(const struct snippets *snippets, const uint8_t *page);

#endif
