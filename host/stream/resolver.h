/* Turns the target's addresses into places, through the maps of the task at hand. */
#ifndef HOST_STREAM_RESOLVER_H
#define HOST_STREAM_RESOLVER_H

#include "host/stream/run.h"
#include "host/stream/tasks.h"

enum {
    RESOLVER_CACHE_BITS = 16
};

struct resolved {
    uint64_t address;
    uint64_t serial; /* of the space */
    const struct place *place;
};

struct resolver {
    const struct run *run;
    struct images *images;
    struct tasks *tasks;
    const struct space *spaces[2]; /* the task's, and the kernel's */
    struct resolved cache[1 << RESOLVER_CACHE_BITS];
};

const struct place *resolver_search(struct resolver *resolver, uint64_t address, bool kernel);

static inline const struct place *resolver_place(struct resolver *resolver, uint64_t address,
                                                 bool kernel)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t serial = resolver->spaces[kernel]->serial;
    struct resolved *slot =
        &resolver->cache[(address ^ serial << 32) * golden_ratio >> (64 - RESOLVER_CACHE_BITS)];

    if (slot->address != address || slot->serial != serial)
        *slot = (struct resolved){address, serial, resolver_search(resolver, address, kernel)};
    return slot->place;
}

/* Right as to image and symbol alone. */
const struct place *resolver_function(struct resolver *resolver, uint64_t address, bool kernel);

/* The variable at a data address, and the offset in it. Nothing is kept for each address. */
const struct symbol *resolver_data(struct resolver *resolver, uint64_t address, uint64_t *offset);

#endif
