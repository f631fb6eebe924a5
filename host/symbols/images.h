/*
 * The programs and kernels that a run's addresses lie in, and the names of those addresses. What
 * these functions return lasts until images_free().
 */
#ifndef HOST_SYMBOLS_IMAGES_H
#define HOST_SYMBOLS_IMAGES_H

#include "host/cli/options.h"
#include "host/symbols/image.h"

/* One distinct address. Everything that is known of it is worked out once. */
struct place {
    uint32_t id;           /* dense, from 0 */
    uint8_t hint;          /* private: see place_return_hint() */
    struct image *image;   /* nullptr if no image holds it */
    struct symbol *symbol; /* nullptr if it has no name */
    uint64_t address;      /* as the image was linked; else the file offset; else as sampled */
    const struct source_line *line;   /* private: see place_line() */
    const struct source_line *source; /* private: see place_source() */
};

#define IMAGE_HELP "take symbols from this file, or from those in this folder; repeatable"

/* The --image option: a group whose struct is one GPtrArray *. */
extern const struct option_spec image_options[];

/* `given` has the values of --image, as FILE, FILE@ADDRESS or FOLDER, and may be nullptr. */
struct images *images_new(const GPtrArray *given, GError **error);

/* The same for a run that is under way, during which the files may well be built again. */
struct images *images_new_live(const GPtrArray *given, GError **error);
void images_free(struct images *images);

/* Offers one more, as --image does. Give it the PROGRAM. */
bool images_offer(struct images *images, const char *given, GError **error);

/* Lets a map with no build id be served by the host's file of that path, as perf.data needs. */
void images_trust_paths(struct images *images);

/* Every map's offset was checked against the code, so it wins over where an image is linked. */
void images_trust_offsets(struct images *images);

struct given_image {
    struct image *image;
    bool named; /* and not just in a folder */
};

/*
 * A struct given_image for each file that was offered, in order. The caller says by maps where each
 * one runs, so from now on none serves without.
 */
GArray *images_given(struct images *images);

/* The image that a map names. Its file is looked for only once an address needs it. */
struct image *images_get(struct images *images, struct bp_bytes path, struct bp_bytes build_id);

/* The kernel, while it has no map. Earlier and later maps with its build id are the same image. */
struct image *images_kernel(struct images *images, struct bp_bytes build_id);

/* Every struct image, and every struct symbol that was asked for, in order of first use. */
const GPtrArray *images_list(const struct images *images);
const GPtrArray *images_symbols(const struct images *images);

/* The place at an image's own address. With no image, `address` is the target's. */
const struct place *images_place(struct images *images, struct image *image, uint64_t address);

/* The place at the target's `address`, in a map that has that byte at `offset` in the file. */
const struct place *images_mapped_place(struct image *image, uint64_t address, uint64_t offset);

/*
 * The same, but all of a function is its first byte: far fewer places, for who needs no more.
 * `own` is set to the address that the exact place would have.
 */
const struct place *images_mapped_function(struct image *image, uint64_t address, uint64_t offset,
                                           uint64_t *own);

/*
 * For an address that no map covers: the one image that was put there by @ADDRESS or, with
 * `linked`, that was given and is linked there. nullptr if there is none, or several.
 */
struct image *images_at(struct images *images, uint64_t address, bool linked);

/* A printable copy of a name from a target. Equal names give the same pointer. */
const char *images_intern(struct images *images, struct bp_bytes name);

/* A file in perf's build-id cache, which may not exist; nullptr with no id. Free it. */
char *perf_cache_path(const struct build_id *id, const char *name);

/* Names each image in use whose file is missing, stripped or rebuilt. */
void images_warn(struct images *images);

/* Names each that serves where it is linked, with nothing from the target to check it by. */
void images_warn_of_unchecked(struct images *images);

/* Names each image in use that has no debug information. */
void images_warn_of_lines(struct images *images);

enum return_hint place_return_hint(const struct place *place);

/* The line at a place; and, at several times the cost, with what is inlined there. Never nullptr.
 */
const struct source_line *place_line(const struct place *place);
const struct source_line *place_source(const struct place *place);

/* The symbol's name, or "[unknown]"; the image's, or the same. */
const char *place_symbol_name(const struct place *place);
const char *place_image_name(const struct place *place);

#endif
