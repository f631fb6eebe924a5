/*
 * Knows one CPU's call chain by watching calls and returns, so the guest needs neither frame
 * pointers nor unwind tables.
 *
 * While calls and returns pair up, it is a plain shadow stack. When they do not, the guest has
 * switched or unwound its stack. The chain is then parked, and the place that control went to is
 * looked up among those parked before, by any CPU.
 */
#ifndef HOST_VPMU_OUTSIDE_TRACKER_H
#define HOST_VPMU_OUTSIDE_TRACKER_H

#include <glib.h>

#include "host/vpmu/outside/parking.h"

constexpr int TRACKER_LINKS = 256;

/* Reads the running CPU's stack, as `sp` addresses it. Fails where nothing is mapped. */
typedef bool read_stack_fn(uint64_t sp, void *bytes, size_t size);

struct tracker {
    struct call_link *top;
    uint8_t marks;  /* of the running function */
    uint64_t space; /* the root of the page tables; keep it up to date */
    struct parking *parking;
    read_stack_fn *read_stack;
    struct parked_link *base; /* the outer part of the chain, or nullptr */
    /* The first is a copy of the base's link, so that there always is a top. */
    struct call_link links[TRACKER_LINKS];
};

/* Where a CPU is. */
struct position {
    uint64_t pc;
    uint64_t sp;
    enum vpmu_mode mode;
};

void tracker_init(struct tracker *tracker, struct parking *parking, read_stack_fn *read_stack);

/* Goes on with no chain and no marks. What there was can still be returned to. */
void tracker_leave(struct tracker *tracker);
void tracker_destroy(struct tracker *tracker);

/* Whether a call from `sp` can simply be pushed. If not, tracker_call() must make it. */
static inline bool tracker_can_push(const struct tracker *tracker, uint64_t sp)
{
    return sp < tracker->top->sp && tracker->top != &tracker->links[TRACKER_LINKS - 1];
}

/* The same for a return, which then changes no mark. */
static inline bool tracker_can_pop(const struct tracker *tracker, uint64_t pc, uint64_t sp)
{
    const struct call_link *top = tracker->top;

    return top->sp == sp && top->pc == pc && top->marks == tracker->marks && top != tracker->links;
}

/* These two fill in the link's kind and marks. An interrupt's handler has no marks. */
void tracker_call(struct tracker *tracker, struct call_link link);
void tracker_enter(struct tracker *tracker, struct call_link link, bool interrupt);

/* After a near return. True if it went back to the latest call, and not to another stack. */
bool tracker_return(struct tracker *tracker, struct position to);

/* After a far return, IRET or SYSRET. */
void tracker_return_far(struct tracker *tracker, struct position to, enum vpmu_mode from);

/* After a jump that follows a load of the stack pointer, which was `old_sp`, as longjmp() has. */
void tracker_jump(struct tracker *tracker, uint64_t old_sp, struct position to, bool indirect);

/* Before tracker_return_far(), for a far jump or call: the task may go on later with this `sp`. */
void tracker_suspend(struct tracker *tracker, uint64_t sp, enum vpmu_mode mode);

/* After tracker_suspend(), and any change of `space`: goes on with what was left with that `sp`. */
void tracker_switch(struct tracker *tracker, struct position to);

/* Before `space` changes, if the new one has another kernel stack at the same address. */
void tracker_unmap_stack(struct tracker *tracker, uint64_t sp);

/* The space whose user code the chain has come from into the kernel; or else PARKING_KERNEL. */
static inline uint64_t tracker_owner(const struct tracker *tracker)
{
    return tracker->base ? tracker->base->owner : PARKING_KERNEL;
}

struct tracker_walk {
    struct call_link *next;
    struct call_link *first;
    struct parked_link *parked;
};

struct tracker_walk tracker_walk(struct tracker *tracker);

/* The next link outwards, or nullptr. */
struct call_link *tracker_next(struct tracker_walk *walk);

#endif
