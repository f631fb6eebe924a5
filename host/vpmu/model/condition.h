/* Decides a conditional branch whose target is the next address, so that where it led says nothing.
 */
#ifndef HOST_VPMU_MODEL_CONDITION_H
#define HOST_VPMU_MODEL_CONDITION_H

#include <stdint.h>

/* The registers that conditions test. */
struct vpmu_tested {
    uint64_t flags;
    uint64_t cx;
};

/* `opcode` is the last opcode byte of a Jcc, LOOPcc or JCXZ, and `after` is as it left the CPU. */
bool vpmu_condition_held(uint8_t opcode, unsigned address_bits, struct vpmu_tested after);

#endif
