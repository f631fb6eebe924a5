/*
 * What the buffers say of the pages of one address space. A map is written just before the first
 * sample that needs it, so only code that was seen to be an image's gets its names.
 */
#ifndef HOST_VPMU_OUTSIDE_STATEMENTS_H
#define HOST_VPMU_OUTSIDE_STATEMENTS_H

#include "host/vpmu/outside/pages.h"
#include "kernel/counter/buffer.h"

/* Where records go, and their time. */
struct outlet {
    struct bp_buffer *buffer;
    uint64_t time;
};

/* That one frame of a sample is in code of this origin. */
struct claim {
    uint64_t sample; /* a number that each sample has to itself, from 1 */
    uint64_t address;
    const struct outside_origin *origin;
    const struct outside_image *image; /* that the map is to name, if the origin has any */
};

void outlet_write(struct outlet outlet, uint32_t pid, struct bp_record record);

struct statements *statements_new(uint32_t pid);
void statements_free(struct statements *statements);
void statements_forget(struct statements *statements);

/*
 * Writes the maps that the claim needs, unless that has been done. Fails, and writes none, if an
 * earlier claim of the same sample has other code at that place.
 */
bool statements_claim(struct statements *statements, struct outlet outlet,
                      const struct claim *claim);

#endif
