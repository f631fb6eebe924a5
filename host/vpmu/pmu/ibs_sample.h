/* Turns a retired instruction into the registers of an IBS sample. */
#ifndef HOST_VPMU_PMU_IBS_SAMPLE_H
#define HOST_VPMU_PMU_IBS_SAMPLE_H

#include "hal/amd-ibs/registers.h"
#include "host/vpmu/model/cpu.h"
#include "kernel/counter/format.h"

/* Knuth's MMIX generator, for jitter that repeats. Its high bits are the good ones. */
static inline uint32_t vpmu_random(uint64_t *state)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return *state >> 32;
}

/* Whether the filters in a control register keep the sample. */
bool vpmu_ibs_op_passes(uint64_t control, const struct vpmu_retired *retired);
bool vpmu_ibs_fetch_passes(uint64_t control, const struct vpmu_retired *retired);

/*
 * Each adds its results to the control register, and sets the others. As on real parts, a register
 * whose valid bit is clear keeps what it had. Call them from a watch's callback.
 */
void vpmu_ibs_describe_op(uint64_t registers[BP_OP_REGISTERS], const struct bp_x86_caps *caps,
                          const struct vpmu_guest *guest, const struct vpmu_retired *retired);
void vpmu_ibs_describe_fetch(uint64_t registers[BP_FETCH_REGISTERS], const struct bp_x86_caps *caps,
                             const struct vpmu_guest *guest, const struct vpmu_retired *retired);

#endif
