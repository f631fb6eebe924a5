/* A branch predictor: gshare for directions, the last target for indirect branches, a stack. */
#ifndef HOST_VPMU_MODEL_PREDICTOR_H
#define HOST_VPMU_MODEL_PREDICTOR_H

#include "host/vpmu/model/block.h"

/* A two-bit counter. */
enum vpmu_leaning {
    VPMU_SURELY_NOT,
    VPMU_PROBABLY_NOT,
    VPMU_PROBABLY,
    VPMU_SURELY,
    VPMU_LEANINGS
};

struct vpmu_predictor {
    uint8_t *leanings; /* each doubled, so that adding an outcome gives an index of the next two */
    uint8_t learned[VPMU_LEANINGS * 2];
    uint8_t missed[VPMU_LEANINGS * 2];
    uint32_t leaning_mask;
    uint32_t history, history_mask;
    uint32_t target_mask, return_mask, return_top;
    uint64_t *targets;
    uint64_t *returns; /* a ring: calls that nest too deep overwrite the oldest */
};

void vpmu_predictor_init(struct vpmu_predictor *predictor, const struct vpmu_geometry *geometry);
void vpmu_predictor_destroy(struct vpmu_predictor *predictor);

/* It has no branch of its own: the host would mispredict that as often as the guest does. */
static inline size_t vpmu_misses_direction(struct vpmu_predictor *predictor, uint32_t end,
                                           size_t taken)
{
    const uint32_t scatter = 0x9E3779B1; /* odd, so that no two near branches share an index */
    const uint32_t history = predictor->history;
    uint8_t *leaning = &predictor->leanings[(end * scatter ^ history) & predictor->leaning_mask];
    const size_t lesson = *leaning + taken;

    predictor->history = (history * 2 + taken) & predictor->history_mask;
    *leaning = predictor->learned[lesson];
    return predictor->missed[lesson];
}

static inline bool vpmu_misses_target(struct vpmu_predictor *predictor, uint64_t end, uint64_t next)
{
    uint64_t *target = &predictor->targets[end & predictor->target_mask];
    const bool missed = *target != next;

    *target = next;
    return missed;
}

/* Learns from an instruction that ends at `end` and led to `next`. Returns whether it surprised. */
static inline bool vpmu_mispredicts(struct vpmu_predictor *predictor, enum vpmu_flow flow,
                                    uint64_t end, uint64_t next, bool taken)
{
    if (flow == VPMU_FLOW_CONDITIONAL)
        return vpmu_misses_direction(predictor, end, taken);
    if (flow < VPMU_FLOW_CONDITIONAL)
        return false;
    if (flow == VPMU_FLOW_RETURN)
        return predictor->returns[predictor->return_top-- & predictor->return_mask] != next;
    if (flow != VPMU_FLOW_INDIRECT_JUMP)
        predictor->returns[++predictor->return_top & predictor->return_mask] = end;
    return flow != VPMU_FLOW_CALL && vpmu_misses_target(predictor, end, next);
}

#endif
