/* The inside of struct images, for the files of this folder alone. */
#ifndef HOST_SYMBOLS_REGISTRY_H
#define HOST_SYMBOLS_REGISTRY_H

#include "host/base/intern.h"
#include "host/symbols/images.h"

enum {
    /* Enough for all the code of a large kernel. Pages that are never touched cost nothing. */
    RECENT_SYMBOLS = 1 << 19,
    RECENT_STEP = 32, /* bytes of code for each */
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
    GStringChunk *strings; /* the raw names of symbols */
    GHashTable *kept;      /* see registry_keep() */
    GArray *offers;
    guint adopted_offers[2]; /* how many images_at() has seen, without and with `linked` */
    GHashTable *objects;     /* from a path to its struct object, or to nullptr */
    uint64_t copy_allowance; /* bytes of files that may still be copied as they are opened */
    bool trust_paths;
    struct symbol **recent; /* by address: it saves most searches of a tree */
    bool trust_offsets;
    bool maps_only;
};

/* Each path is opened once. nullptr if it is no object file. */
struct object *registry_open(struct images *images, const char *path);

/* Makes images of the offers that images_at() may use. */
void registry_adopt_offers(struct images *images, bool linked);

/* Takes `text`, and gives one that lasts. Equal texts give the same pointer. */
const char *registry_keep(struct images *images, char *text);

#endif
