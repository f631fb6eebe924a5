/*
 * Which image a process runs. Programs that link one library first have the very same pages, so the
 * pages in which they differ are looked at too. While those are absent, several stay candidates.
 */
#ifndef HOST_VPMU_OUTSIDE_PROGRAM_H
#define HOST_VPMU_OUTSIDE_PROGRAM_H

#include "host/vpmu/outside/pages.h"

/* For an image: it has a page of some programs, and is none of them. */
constexpr uint32_t GUEST_STRANGER = OUTSIDE_NO_IMAGE - 1;

struct guest_program {
    uint32_t image;      /* the first of the candidates; or OUTSIDE_NO_IMAGE, as for a library */
    uint64_t candidates; /* as from outside_origin_images() */
    uint64_t landmark;   /* an address at which it ran */
    uint64_t seen_there; /* the candidates by that place alone */
};

/* By the running CPU's page tables, as are the next. `origin` is that of `address`, or nullptr. */
struct guest_program guest_program_at(struct code_pages *pages, uint64_t address,
                                      const struct outside_origin *origin);

bool guest_program_is_there(struct code_pages *pages, const struct guest_program *program);

/* Whether `seen`, which runs now, shows that `program` does not. */
bool guest_program_is_left(struct code_pages *pages, const struct guest_program *program,
                           const struct guest_program *seen);

bool guest_programs_agree(const struct guest_program *a, const struct guest_program *b);

/* Keeps the candidates that `seen` has too, if it has any. One with no image becomes `seen`. */
void guest_program_narrow(struct guest_program *program, const struct guest_program *seen);

bool guest_program_may_be(const struct guest_program *program, uint32_t image);

#endif
