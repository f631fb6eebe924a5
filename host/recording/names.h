/* The image and symbol chunks, in both directions. */
#ifndef HOST_RECORDING_NAMES_H
#define HOST_RECORDING_NAMES_H

#include "host/symbols/images.h"

enum {
    NAMES_SYMBOL_MAX = SYMBOL_NAME_MAX + 5 * SYMBOL_HINTS_MAX + 64, /* bytes that one can take */
    NAMES_MEMORY_MAX = 256 << 20,                                   /* of all that are read */
};

/* Its segments must be known. */
void names_put_image(GByteArray *content, const struct image *image);
void names_put_symbol(GByteArray *content, const struct symbol *symbol, bool with_hints);

struct names_reader {
    struct images *images;
    GHashTable *by_number; /* from the writer's id of an image to ours */
    size_t memory;
};

/* Each fails if the chunk is malformed or passes the limit, and keeps what came before that. */
bool names_get_image(struct names_reader *reader, struct bp_bytes content);
bool names_get_symbols(struct names_reader *reader, struct bp_bytes content);

#endif
