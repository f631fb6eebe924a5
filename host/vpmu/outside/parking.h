/*
 * Keeps the chains of stacks that are not running, by where each would go on. It has a fixed size,
 * and forgets what was parked longest ago.
 */
#ifndef HOST_VPMU_OUTSIDE_PARKING_H
#define HOST_VPMU_OUTSIDE_PARKING_H

#include "host/vpmu/outside/frame.h"

/* The space of kernel stacks; and of those that only one root of page tables has. */
constexpr uint64_t PARKING_KERNEL = UINT64_MAX;
#define PARKING_KERNEL_UNDER(root) ((root) + 1)

struct parking *parking_new(void);
void parking_free(struct parking *parking);

/* Takes over a reference to `outer`, which may be nullptr, and returns one to the new link. */
struct parked_link *parking_add(struct parking *parking, const struct call_link *link,
                                struct parked_link *outer, uint64_t space);

/* Lets a link be found in one more space. */
void parking_list(struct parking *parking, struct parked_link *parked, uint64_t space);

/* Only a call is found by its `pc` too: a handler may change where it returns to. */
struct parked_link *parking_find(struct parking *parking, enum link_kind kind, uint64_t pc,
                                 uint64_t sp, uint64_t space);

/*
 * The `n`th latest chain that entered the kernel from this place, in any user space; or nullptr. A
 * forked child first runs by returning from its parent's system call.
 */
struct parked_link *parking_find_parent(struct parking *parking, uint64_t pc, uint64_t sp,
                                        unsigned n);

/* Both accept nullptr. */
struct parked_link *parked_link_ref(struct parked_link *parked);
void parked_link_unref(struct parked_link *parked);

#endif
