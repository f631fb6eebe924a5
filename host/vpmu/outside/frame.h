/* A place that control will come back to: one link of a call chain. */
#ifndef HOST_VPMU_OUTSIDE_FRAME_H
#define HOST_VPMU_OUTSIDE_FRAME_H

#include "host/vpmu/outside/protocol.h"

enum link_kind : uint8_t {
    LINK_NONE, /* the end of what is known */
    LINK_CALL,
    LINK_ENTRY, /* an interrupt, an exception or a system call */
    LINK_JUMP,  /* where a task has left its stack by a jump; it is in no chain, and only parked */
};

/* What a function's run is part of. Its callees have the same. */
enum call_mark {
    MARK_INSIDE = 1 << 0,
    MARK_IDLE = 1 << 1,
};

struct call_link {
    uint64_t pc; /* these two are as they will be once control is back */
    uint64_t sp;
    const struct outside_origin *origin; /* of the page that holds pc - reach; nullptr if unknown */
    uint16_t reach;
    enum link_kind kind;
    enum vpmu_mode mode;
    uint8_t marks;  /* of the function that waits here */
    uint8_t word;   /* bytes of pc that the stack holds just below sp; 0 if it may hold others */
    bool interrupt; /* it is a LINK_ENTRY that the waiting function did not cause */
    uint32_t path;  /* for exact counting, which numbers the chain up to here; 0 until it does */
};

/* A link of a stack that some CPU has left. Chains share their outer links. */
struct parked_link {
    struct call_link link;
    struct parked_link *outer;
    uint32_t users;
    uint32_t depth;
    uint64_t signature; /* of the whole chain */
    uint64_t owner;     /* the space from which the chain entered the kernel, or PARKING_KERNEL */
};

#endif
