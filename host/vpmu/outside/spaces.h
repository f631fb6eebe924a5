/*
 * Address spaces as tasks. A root of page tables under which user code runs is a process, named
 * after its image; or several, if it has several programs at once.
 */
#ifndef HOST_VPMU_OUTSIDE_SPACES_H
#define HOST_VPMU_OUTSIDE_SPACES_H

#include <glib.h>

#include "host/vpmu/outside/frame.h"
#include "host/vpmu/outside/program.h"
#include "host/vpmu/outside/statements.h"

struct guest_space {
    uint64_t root; /* the key */
    uint32_t pid;
    struct guest_program program;
    bool named; /* in the buffers */
    struct statements *stated;
    struct guest_space *sibling; /* ran before it under this root, and is still there */
};

/* With `keep`, a process lasts even when another has taken its root. */
struct guest_spaces *guest_spaces_new(struct code_pages *pages, bool keep);
void guest_spaces_free(struct guest_spaces *spaces);

/* The buffers have been emptied, so everything must be stated again. */
void guest_spaces_unsay(struct guest_spaces *spaces);

/* The one that ran last; nullptr if no user code has run there. */
struct guest_space *guest_spaces_find(const struct guest_spaces *spaces, uint64_t root);

/* Whether `other`, which may have been freed, is one of the processes under the same root. */
bool guest_space_has_sibling(const struct guest_space *space, const struct guest_space *other);

/*
 * User code runs at `address`, or with no `origin` has faulted on fetching from there. Code of
 * another program than before makes it another process.
 */
struct guest_space *guest_spaces_enter(struct guest_spaces *spaces, struct outlet outlet,
                                       uint64_t root, uint64_t address,
                                       const struct outside_origin *origin);

/* Gives the task of a sample, and states its name. `space` may be nullptr. */
struct bp_task_id guest_spaces_name(struct guest_spaces *spaces, struct outlet outlet,
                                    struct guest_space *space);

/*
 * States the map that a sampled instruction needs, unless that has been done. A kept page's is
 * stated again once more of it has run.
 */
void guest_spaces_map_leaf(struct guest_spaces *spaces, struct outlet outlet,
                           struct guest_space *space, const struct call_link *leaf);

/* The same for its callers, outwards. Fails for one whose code an inner frame's has replaced. */
bool guest_spaces_map_caller(struct guest_spaces *spaces, struct outlet outlet,
                             struct guest_space *space, const struct call_link *link);

#endif
