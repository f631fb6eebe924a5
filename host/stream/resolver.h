/* Turns the target's addresses into places, through the maps of the task at hand. */
#ifndef HOST_STREAM_RESOLVER_H
#define HOST_STREAM_RESOLVER_H

#include "host/stream/run.h"
#include "host/stream/tasks.h"

struct resolved {
    uint64_t key;
    uint64_t scope;
    const struct place *place;
};

/*
 * The map, or the gap between two, that the last address was in. An image that may be loaded
 * anywhere is cached by its file's offsets, so all the processes that have it share the entries.
 */
struct address_window {
    uint64_t start;
    uint64_t size;  /* 0 if there is none */
    uint64_t shift; /* from an address to its key in the cache */
    uint64_t scope; /* that image's, or else the space's serial */
    bool mapped;
};

struct resolver {
    const struct run *run;
    struct images *images;
    struct tasks *tasks;
    const struct space *spaces[2]; /* the task's, and the kernel's */
    struct address_window windows[2];
    struct resolved *cache;
    unsigned cache_bits; /* it grows with the places */
};

void resolver_init(struct resolver *resolver, const struct run *run, struct images *images);
void resolver_clear(struct resolver *resolver);

/* Comes before any address, and again after each record that the tasks have followed. */
void resolver_switch(struct resolver *resolver, const struct space *space);

/* Private: moves the window to the address. */
void resolver_aim(struct resolver *resolver, uint64_t address, bool kernel);

/* Private: finds a place that the cache lacks, and keeps it in `slot`. */
const struct place *resolver_fill(struct resolver *resolver, struct resolved *slot,
                                  uint64_t address, bool kernel);

static inline struct address_window *resolver_window(struct resolver *resolver, uint64_t address,
                                                     bool kernel)
{
    struct address_window *window = &resolver->windows[kernel];

    if (address - window->start >= window->size)
        resolver_aim(resolver, address, kernel);
    return window;
}

/* Where the cache would have the address. */
static inline struct resolved *resolver_slot(struct resolver *resolver, uint64_t address,
                                             bool kernel)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    const struct address_window *window = resolver_window(resolver, address, kernel);
    const uint64_t mixed = (address + window->shift) ^ window->scope << 32;

    return &resolver->cache[mixed * golden_ratio >> (64 - resolver->cache_bits)];
}

static inline const struct place *resolver_place(struct resolver *resolver, uint64_t address,
                                                 bool kernel)
{
    struct resolved *slot = resolver_slot(resolver, address, kernel);
    const struct address_window *window = &resolver->windows[kernel];

    if (slot->key == address + window->shift && slot->scope == window->scope)
        return slot->place;
    return resolver_fill(resolver, slot, address, kernel);
}

/* Right as to its image alone. */
static inline const struct place *resolver_image(struct resolver *resolver, uint64_t address,
                                                 bool kernel)
{
    const struct address_window *window = resolver_window(resolver, address, kernel);

    return resolver_place(resolver, window->mapped ? window->start : address, kernel);
}

/* Right as to image and symbol alone. `own` is set to the exact place's address. */
const struct place *resolver_function(struct resolver *resolver, uint64_t address, bool kernel,
                                      uint64_t *own);

/* The variable at a data address, and the offset in it. Nothing is kept for each address. */
const struct symbol *resolver_data(struct resolver *resolver, uint64_t address, uint64_t *offset);

#endif
