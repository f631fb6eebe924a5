/* How well a page of running code fits a place in an image. */
#ifndef HOST_MATCH_FIT_H
#define HOST_MATCH_FIT_H

#include "host/symbols/image.h"
#include "host/vpmu/outside/protocol.h"

/* A function, or with no symbols a segment, at the image's own addresses. */
struct stretch {
    uint64_t start, end;
    const char *name; /* nullptr for a segment */
    bool typed;       /* as a function, and so no stack or table that assembly keeps among code */
    bool may_vary;    /* it is short and has no type, as assembly's variables among code are */
};

/* The stretches that may hold code, by rising address. */
GArray *stretches_of(const struct image *image);

struct seen_page {
    const uint8_t *bytes;
    const uint8_t *ran, *calls; /* as in struct outside_code; nullptr if all the bytes are known */
    unsigned running;           /* the offset of code that is about to run, or that ran first */
};

struct fit {
    unsigned start, end;      /* in the page, of what agrees; equal if nothing does */
    unsigned compared, equal; /* bytes that are not zero in the file; or calls, with no file */
    unsigned changed;         /* functions that differ at all, and should not */
    unsigned replaced;        /* those of them of which half or less agrees, or that are another */
    unsigned sure_start, sure_end; /* around the running code, up to the nearest of those */
    unsigned functions;            /* all that were compared */
    const char *first_changed;
    const char *first_filled; /* a function that has other bytes where the file has zeros */
    uint8_t variables[VPMU_PAGE_SIZE / CHAR_BIT]; /* a bit for each byte of what else differs */
    unsigned varied;                              /* how many stretches that is */
    const char *varied_running; /* the one of them that is about to run, which so is no variable */
};

/* `own` is the image's address for the page's first byte. */
struct fit fit_by_code(struct object *code, const GArray *stretches, struct seen_page page,
                       uint64_t own);

/* For a list of symbols with no code: how many of the page's calls lead to a function's start. */
struct fit fit_by_calls(const GArray *stretches, struct seen_page page, uint64_t own);

/* The index of the first stretch that ends after the address. */
guint stretch_first_after(const GArray *stretches, uint64_t own);

struct stretch_part {
    uint64_t start; /* in the page; past its end if the stretch comes later */
    struct bp_bytes file;
};

/* Of a stretch that ends after the start of the page at `own`. */
struct stretch_part stretch_part_in(struct object *code, const struct stretch *stretch,
                                    uint64_t own);

/* The stretch that holds the address, or nullptr. */
const struct stretch *stretch_at(const GArray *stretches, uint64_t own);

#endif
