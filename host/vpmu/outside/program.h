/*
 * Which image a process runs. Programs that link one library first begin with the very same pages,
 * so those that have all the code seen so far stay candidates, until some page tells them apart.
 */
#ifndef HOST_VPMU_OUTSIDE_PROGRAM_H
#define HOST_VPMU_OUTSIDE_PROGRAM_H

#include "host/vpmu/outside/pages.h"

/* Start with {OUTSIDE_NO_IMAGE}. All that take `pages` need its page tables to be in use. */
struct guest_program {
    uint32_t image;      /* the first of the candidates, or OUTSIDE_NO_IMAGE */
    uint64_t candidates; /* as from outside_origin_images() */
    uint64_t landmark;   /* an address in the page that told the most */
    uint8_t *sight;      /* that page when it was last found to be the program's, or NULL */
    uint64_t unseen[2];  /* the next page to look at below and above; 0 past the program's end */
};

/* Frees what only a program that still runs needs. */
void guest_program_clear(struct guest_program *program);

bool guest_program_may_be(const struct guest_program *program, uint32_t image);

/* Whether some candidate has this code. Here and below, `origin` may be NULL. */
bool guest_program_has(const struct guest_program *program, const struct outside_origin *origin);

bool guest_program_is_there(struct guest_program *program, struct code_pages *pages);

/* Whether user code of that origin shows that another program runs now. */
bool guest_program_is_left(struct guest_program *program, struct code_pages *pages,
                           const struct outside_origin *origin);

/* Its process runs the code at `address`. That may give it its image, or change it. */
void guest_program_run(struct guest_program *program, struct code_pages *pages, uint64_t address,
                       const struct outside_origin *origin);

#endif
