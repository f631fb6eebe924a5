/*
 * What cpu.c and misses.c share. A miss counts at once, so that its block can pass. It is also
 * logged: if the block must retire one instruction at a time, its misses are taken back, and each
 * is charged again with its instruction.
 */
#ifndef HOST_VPMU_MODEL_MISSES_H
#define HOST_VPMU_MODEL_MISSES_H

#include "host/vpmu/model/cpu.h"

static inline void vpmu_set_gate(struct vpmu_cpu *cpu)
{
    cpu->gate = cpu->fetch_epoch * VPMU_MODES + cpu->mode;
}

static inline int16_t vpmu_ticks_used(const struct vpmu_cpu *cpu)
{
    return cpu->granted.counts[VPMU_CLOCK] - cpu->left.counts[VPMU_CLOCK];
}

/* Takes ticks out of the allowance, as far as it has any, without their counting as used. */
static inline void vpmu_withdraw_ticks(struct vpmu_cpu *cpu, int ticks)
{
    static_assert(VPMU_CLOCK == 0);
    const vpmu_counts withdrawn = {MIN(ticks, cpu->left.counts[VPMU_CLOCK])};

    cpu->left.counts -= withdrawn;
    cpu->granted.counts -= withdrawn;
}

/* Takes the code of `block`, which is open, through the caches. */
void vpmu_fetch(struct vpmu_cpu *cpu, struct vpmu_block *block);

/* In this order, for a block that retires slowly. Only its first `retired` instructions did. */
void vpmu_misses_take_back(struct vpmu_cpu *cpu);
void vpmu_misses_charge(struct vpmu_cpu *cpu, unsigned index, struct vpmu_retired *retired);
void vpmu_misses_finish(struct vpmu_cpu *cpu, unsigned retired);

#endif
