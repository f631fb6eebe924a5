/* Turns the target's addresses into places, through the maps of the task at hand. */
#ifndef HOST_STREAM_RESOLVER_H
#define HOST_STREAM_RESOLVER_H

#include "host/stream/run.h"
#include "host/stream/tasks.h"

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
    struct resolved *cache;
    unsigned cache_bits; /* it grows with the places */
};

void resolver_init(struct resolver *resolver, const struct run *run, struct images *images);
void resolver_clear(struct resolver *resolver);

/* Private: finds a place that the cache lacks, and keeps it in `slot`. */
const struct place *resolver_fill(struct resolver *resolver, struct resolved *slot,
                                  uint64_t address, bool kernel);

/* Where the cache would have the address. */
static inline struct resolved *resolver_slot(const struct resolver *resolver, uint64_t address,
                                             bool kernel)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t serial = resolver->spaces[kernel]->serial;

    return &resolver->cache[(address ^ serial << 32) * golden_ratio >> (64 - resolver->cache_bits)];
}

static inline const struct place *resolver_place(struct resolver *resolver, uint64_t address,
                                                 bool kernel)
{
    struct resolved *slot = resolver_slot(resolver, address, kernel);

    if (slot->address == address && slot->serial == resolver->spaces[kernel]->serial)
        return slot->place;
    return resolver_fill(resolver, slot, address, kernel);
}

/* Right as to image and symbol alone. `own` is set to the exact place's address. */
const struct place *resolver_function(struct resolver *resolver, uint64_t address, bool kernel,
                                      uint64_t *own);

/* The variable at a data address, and the offset in it. Nothing is kept for each address. */
const struct symbol *resolver_data(struct resolver *resolver, uint64_t address, uint64_t *offset);

#endif
