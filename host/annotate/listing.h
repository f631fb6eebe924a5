/* One function, instruction by instruction, with its source and its samples. */
#ifndef HOST_ANNOTATE_LISTING_H
#define HOST_ANNOTATE_LISTING_H

#include "host/annotate/disassemble.h"
#include "host/annotate/sources.h"
#include "host/annotate/spots.h"
#include "host/output/output.h"

struct listing_plan {
    const struct run *run;
    const struct spots *spots;
    struct sources *sources; /* nullptr leaves the source out */
    unsigned bits;           /* 0 takes them from the image */
    enum syntax syntax;
};

/* An event that has samples in the function. */
struct listing_column {
    const char *name;
    uint32_t event;
    struct tally function;
    struct tally run;
    bool exact;
};

struct listing_row {
    uint64_t address;
    uint32_t size;
    char *text;
    const struct source_line *line; /* nullptr if unknown */
    char *source;                   /* its text, or nullptr */
    struct tally *tallies;          /* one for each column */
    uint64_t figures[FIGURES];
};

struct listing {
    const struct run *run;
    const struct symbol *function;
    unsigned bits;
    GArray *columns; /* struct listing_column */
    GArray *rows;    /* struct listing_row */
};

/* Fails unless the very code that was sampled is at hand. */
struct listing *listing_new(const struct listing_plan *plan, const struct symbol *function,
                            GError **error);
void listing_free(struct listing *listing);

void listing_print(const struct listing *listing, struct output *output);
json_object *listing_to_json(const struct listing *listing);

#endif
