/* Where the machine code of an image passes control to, other than by a return. */
#ifndef HOST_CHECK_JUMPS_H
#define HOST_CHECK_JUMPS_H

#include "host/symbols/images.h"

enum jump_kind {
    JUMP_NONE, /* the instruction keeps to its function, or returns */
    JUMP_CALL, /* whose `target` is its own last byte, by which chains know it */
    JUMP_ALWAYS,
    JUMP_PERHAPS,  /* on a condition, or by running past its function's end */
    JUMP_ANYWHERE, /* through a pointer */
};

struct jump {
    enum jump_kind kind;
    uint64_t target; /* the image's own address, unless it is JUMP_ANYWHERE */
};

struct jump jump_at(const struct place *place);

/* `place` is a call's last byte. Fails unless that is a direct call. */
bool jump_of_call(const struct place *place, uint64_t *target);

#endif
