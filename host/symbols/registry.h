/* The inside of struct images, for the files of this folder alone. */
#ifndef HOST_SYMBOLS_REGISTRY_H
#define HOST_SYMBOLS_REGISTRY_H

#include "host/base/intern.h"
#include "host/symbols/images.h"

enum {
    RECENT_SYMBOLS = 1 << 15,
    FUNCTION_ALIGNMENT = 16,
};

/* A file from --image. */
struct offer {
    const char *path;
    bool in_folder; /* it was not named itself, and need not be an object file */
    bool has_address;
    uint64_t address;
    bool adopted; /* it has a struct image of its own */
    bool served;
};

struct images {
    GPtrArray *list;
    GHashTable *by_name;  /* from "BUILD-ID PATH" to a struct image */
    GPtrArray *placed;    /* those that serve with no map */
    struct image *kernel; /* once images_kernel() has been asked */
    GPtrArray *symbols;
    struct intern *places; /* values are struct place * */
    GStringChunk *strings;
    GArray *offers;
    guint adopted_offers[2]; /* how many images_at() has seen, without and with `linked` */
    GHashTable *objects;     /* from a path to its struct object, or to NULL */
    bool trust_paths;
    struct symbol *recent[RECENT_SYMBOLS]; /* by address: it saves most searches of a tree */
    bool trust_offsets;
    bool maps_only;
};

/* Each path is opened once. NULL if it is no object file. */
struct object *registry_open(struct images *images, const char *path);

/* Makes images of the offers that images_at() may use. */
void registry_adopt_offers(struct images *images, bool linked);

/* A lasting copy of `text`, which is freed. */
const char *registry_keep(struct images *images, char *text);

#endif
