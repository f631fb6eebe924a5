/* Sets a branch predictor up. */
#include "host/vpmu/model/predictor.h"

void vpmu_predictor_init(struct vpmu_predictor *predictor, const struct vpmu_geometry *geometry)
{
    *predictor = (struct vpmu_predictor){
        .leanings = g_malloc(geometry->branch_counters),
        .leaning_mask = geometry->branch_counters - 1,
        .history_mask = (1U << geometry->branch_history) - 1,
        .targets = g_new0(uint64_t, geometry->branch_targets),
        .target_mask = geometry->branch_targets - 1,
        .returns = g_new0(uint64_t, geometry->return_stack),
        .return_mask = geometry->return_stack - 1,
    };
    memset(predictor->leanings, VPMU_PROBABLY_NOT * 2, geometry->branch_counters);
    for (int leaning = 0; leaning < VPMU_LEANINGS; leaning++) {
        for (int taken = 0; taken < 2; taken++) {
            const int next = CLAMP(leaning + (taken ? 1 : -1), VPMU_SURELY_NOT, VPMU_SURELY);

            predictor->learned[leaning * 2 + taken] = next * 2;
            predictor->missed[leaning * 2 + taken] = (leaning >= VPMU_PROBABLY) != taken;
        }
    }
}

void vpmu_predictor_destroy(struct vpmu_predictor *predictor)
{
    g_free(predictor->leanings);
    g_free(predictor->targets);
    g_free(predictor->returns);
}
