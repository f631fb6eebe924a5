/* One program, library or kernel. Its symbols come from a recording, or else from its file. */
#ifndef HOST_SYMBOLS_IMAGE_H
#define HOST_SYMBOLS_IMAGE_H

#include "host/symbols/object.h"

struct images;

enum {
    SYMBOL_NAME_MAX = 4096, /* bytes; a longer name is cut */
    SYMBOL_HINTS_MAX = 2048,
};

/* From `offset` in a function up to the next of these, its return address is where `hint` says. */
struct hint_range {
    uint32_t offset;
    uint32_t hint; /* enum return_hint */
};

struct symbol {
    uint32_t id; /* its index in images_symbols() */
    bool data;
    struct image *image;
    uint64_t start; /* as linked */
    uint64_t size;
    const char *raw_name;      /* as the file has it: mangled, and not safe to print */
    const struct place *entry; /* private: see images_mapped_function() */
    const char *name;          /* private: see symbol_name() */
    GArray *hints;             /* private: see symbol_hints() */
};

enum image_state {
    IMAGE_UNSOUGHT,
    IMAGE_FOUND,
    IMAGE_MISSING,
    IMAGE_REBUILT, /* the only files with its name hold other code */
};

struct image {
    struct images *owner;
    uint32_t id;              /* its index in images_list() */
    const char *path;         /* as the target names it; printable */
    const char *name;         /* the last part of that */
    const char *raw_path;     /* the path, byte for byte */
    struct build_id build_id; /* as the target gave it; may be empty */
    bool used;                /* an address was looked up in it */
    bool mapped;              /* the target has named it in a map */

    /* What a recording keeps of its file. */
    bool recorded;    /* all this comes from one */
    const char *file; /* on the host; nullptr for one of bareperf's own, or if never found */
    struct build_id identity; /* the file's build id, or else a checksum of its code */
    GArray *segments;         /* struct segment; nullptr while unknown */
    bool fixed;               /* it runs at the addresses that it was linked at */
    enum placement {
        PLACED_BY_MAPS,
        PLACED_AS_LINKED,  /* it was given, and serves where the target has no maps */
        PLACED_BY_ADDRESS, /* it was given with @ADDRESS */
    } placement;
    uint64_t bias; /* of the last: the target's addresses less its own */

    /* Use image_find_files() first. */
    enum image_state state;
    struct object *code;  /* has the instructions; may be nullptr even when found */
    struct object *names; /* has the best symbol table */
    struct object *debug; /* has line numbers; may be nullptr */
    const char *stranger; /* the file that IMAGE_REBUILT is about */
    struct object *adopted;
    GTree *symbols;
};

/* Looks for its files, the first time. Returns whether any matches. */
bool image_find_files(struct image *image);

/* Has its symbols come from `object`, which it takes, unless a file of its own is found. */
void image_adopt(struct image *image, struct object *object);

/*
 * Its own address for the target's `address`, in a map that has that byte at `offset` in the file.
 * That is the offset while its segments are unknown. Fails if none of them holds it.
 */
bool image_address(struct image *image, uint64_t address, uint64_t offset, uint64_t *own);

/* Whether image_address() needs the offset alone, as for code that may be loaded anywhere. */
bool image_goes_by_offset(struct image *image);

/* Makes it serve with no map, `bias` above its own addresses. */
void image_place(struct image *image, enum placement placement, uint64_t bias);

/* Whether one of its own addresses is in a segment. */
bool image_contains(struct image *image, uint64_t address);

/* The function or variable at one of its own addresses, or nullptr. */
struct symbol *image_symbol_at(struct image *image, uint64_t address);

/* Adds a symbol from a recording or a list, and takes `hints`. nullptr if it overlaps another. */
struct symbol *image_add_symbol(struct image *image, const struct object_symbol *symbol,
                                GArray *hints);

/* Demangled and printable. */
const char *symbol_name(const struct symbol *symbol);

/* A function's struct hint_range, by rising offset. */
const GArray *symbol_hints(const struct symbol *symbol);

#endif
