/* The fields of IBS samples, as each generation of CPU fills them in. */
#include "host/vpmu/pmu/ibs_sample.h"

constexpr uint64_t DATA3_LATER_FIELDS = BP_BITS(31, 20) | BP_IBS_DATA3_TLB_REFILL_LATENCY;

enum {
    FAMILY_K10 = 0x10,
    FAMILY_BULLDOZER = 0x15,
    MODEL_STEAMROLLER = 0x30,
    MODEL_EXCAVATOR = 0x60,
    FAMILY_ZEN = 0x17,
};

static uint64_t flag(bool condition, uint64_t bits)
{
    return condition ? bits : 0;
}

static bool is_at_least(const struct bp_x86_caps *caps, unsigned family, unsigned model)
{
    return caps->family > family || (caps->family == family && caps->model >= model);
}

static enum bp_ibs_page_size page_size_of(const struct vpmu_mapping *mapping)
{
    if (mapping->page_shift >= VPMU_SHIFT_1G)
        return BP_IBS_PAGE_1G;
    return mapping->page_shift >= VPMU_SHIFT_2M ? BP_IBS_PAGE_2M : BP_IBS_PAGE_4K;
}

static uint64_t op_data(const struct vpmu_retired *retired)
{
    const enum vpmu_flow flow = retired->instruction->flow;

    return BP_FIELD_MAKE(BP_IBS_DATA_COMPLETE_TO_RETIRE, 1) |
           BP_FIELD_MAKE(BP_IBS_DATA_TAG_TO_RETIRE, MIN(retired->cycles, UINT16_MAX)) |
           flag(retired->counts[VPMU_BRANCHES], BP_IBS_DATA_BRANCH) |
           flag(retired->counts[VPMU_TAKEN_BRANCHES], BP_IBS_DATA_TAKEN) |
           flag(retired->counts[VPMU_RETURNS], BP_IBS_DATA_RETURN) |
           flag(retired->mispredicted, BP_IBS_DATA_MISPREDICTED) |
           flag(flow == VPMU_FLOW_REPEAT || flow == VPMU_FLOW_FAR || flow == VPMU_FLOW_TRAP,
                BP_IBS_DATA_MICROCODE);
}

static uint64_t op_data2(const struct bp_x86_caps *caps, enum vpmu_source source)
{
    const bool names_l3 = (caps->ibs & BP_IBS_CAP_ZEN4) || caps->family == FAMILY_K10;

    if (source == VPMU_FROM_L3)
        return BP_IBS_SOURCE_BITS(names_l3 ? BP_IBS_SOURCE_LOCAL_CACHE : BP_IBS_SOURCE_NODE_CACHE);
    return flag(source == VPMU_FROM_MEMORY, BP_IBS_SOURCE_BITS(BP_IBS_SOURCE_DRAM));
}

static uint64_t tlb_fields(const struct bp_x86_caps *caps, const struct vpmu_outcome *outcome,
                           enum bp_ibs_page_size size)
{
    const uint64_t misses = flag(outcome->tlb != VPMU_TLB_HIT, BP_IBS_DATA3_L1_TLB_MISS) |
                            flag(outcome->tlb == VPMU_TLB_WALK, BP_IBS_DATA3_L2_TLB_MISS) |
                            BP_FIELD_MAKE(BP_IBS_DATA3_TLB_REFILL_LATENCY, outcome->tlb_latency);
    const bool is_2m = size == BP_IBS_PAGE_2M;

    if (caps->ibs & BP_IBS_CAP_PAGE_SIZE)
        return misses | BP_FIELD_MAKE(BP_IBS_DATA3_PAGE_SIZE, size);
    if (size == BP_IBS_PAGE_4K || outcome->tlb == VPMU_TLB_WALK)
        return misses;
    if (outcome->tlb == VPMU_TLB_HIT)
        return is_2m ? BP_IBS_DATA3_L1_TLB_HIT_2M : BP_IBS_DATA3_L1_TLB_HIT_1G;
    return misses | (is_2m ? BP_IBS_DATA3_L2_TLB_HIT_2M : BP_IBS_DATA3_L2_TLB_HIT_1G);
}

static uint64_t access_fields(const struct vpmu_retired *retired)
{
    const struct vpmu_instruction *instruction = retired->instruction;
    const struct vpmu_outcome *outcome = &retired->worst[VPMU_DATA];
    const bool load = retired->counts[VPMU_LOADS];
    const bool missed = outcome->source != VPMU_FROM_L1;
    const uint64_t within_line = instruction->data_address % VPMU_LINE_SIZE;

    return BP_IBS_DATA3_LINEAR_VALID | flag(load, BP_IBS_DATA3_LOAD) |
           flag(retired->counts[VPMU_STORES], BP_IBS_DATA3_STORE) |
           flag(missed, BP_IBS_DATA3_CACHE_MISS) |
           flag(outcome->source > VPMU_FROM_L2, BP_IBS_DATA3_L2_MISS) |
           flag(within_line + instruction->width > VPMU_LINE_SIZE, BP_IBS_DATA3_MISALIGNED) |
           flag(instruction->locked, BP_IBS_DATA3_LOCKED) |
           BP_FIELD_MAKE(BP_IBS_DATA3_WIDTH, g_bit_storage(instruction->width)) |
           BP_FIELD_MAKE(BP_IBS_DATA3_OPEN_REQUESTS, missed) |
           BP_FIELD_MAKE(BP_IBS_DATA3_MISS_LATENCY, load ? outcome->cache_latency : 0);
}

bool vpmu_ibs_op_passes(uint64_t control, const struct vpmu_retired *retired)
{
    const struct vpmu_outcome *data = &retired->worst[VPMU_DATA];
    const uint64_t threshold =
        (BP_FIELD_GET(control, BP_IBS_OP_LATENCY_THRESHOLD) + 1) * BP_IBS_LATENCY_UNIT;

    if ((control & BP_IBS_OP_L3_MISS_ONLY) && data->source != VPMU_FROM_MEMORY)
        return false;
    return !(control & BP_IBS_OP_LATENCY_ENABLE) ||
           (retired->counts[VPMU_LOADS] && data->cache_latency >= threshold);
}

bool vpmu_ibs_fetch_passes(uint64_t control, const struct vpmu_retired *retired)
{
    return !(control & BP_IBS_FETCH_L3_MISS_ONLY) ||
           retired->worst[VPMU_CODE].source == VPMU_FROM_MEMORY;
}

void vpmu_ibs_describe_op(uint64_t registers[BP_OP_REGISTERS], const struct bp_x86_caps *caps,
                          const struct vpmu_guest *guest, const struct vpmu_retired *retired)
{
    const struct vpmu_outcome *outcome = &retired->worst[VPMU_DATA];
    const uint64_t address = retired->instruction->data_address;
    uint64_t *data3 = &registers[BP_OP_DATA3];
    struct vpmu_mapping mapping;

    registers[BP_OP_RIP] = retired->address;
    registers[BP_OP_DATA] = op_data(retired);
    if (retired->counts[VPMU_BRANCHES])
        registers[BP_OP_BR_TARGET] = retired->next;
    registers[BP_OP_DATA2] = flag(retired->counts[VPMU_LOADS], op_data2(caps, outcome->source));
    *data3 = 0;
    if (!retired->counts[VPMU_LOADS] && !retired->counts[VPMU_STORES])
        return;

    registers[BP_OP_DC_LINADDR] = address;
    if (vpmu_translate(guest, address, &mapping)) {
        registers[BP_OP_DC_PHYSADDR] = mapping.physical;
        *data3 = BP_IBS_DATA3_PHYSICAL_VALID;
    }
    *data3 |= access_fields(retired) | tlb_fields(caps, outcome, page_size_of(&mapping));
    if (!is_at_least(caps, FAMILY_BULLDOZER, MODEL_STEAMROLLER))
        *data3 &= ~DATA3_LATER_FIELDS;
}

void vpmu_ibs_describe_fetch(uint64_t registers[BP_FETCH_REGISTERS], const struct bp_x86_caps *caps,
                             const struct vpmu_guest *guest, const struct vpmu_retired *retired)
{
    const struct vpmu_outcome *outcome = &retired->worst[VPMU_CODE];
    const bool names_l2 =
        caps->family >= FAMILY_ZEN ||
        (caps->family == FAMILY_BULLDOZER && is_at_least(caps, FAMILY_BULLDOZER, MODEL_EXCAVATOR));
    const bool zen4 = caps->ibs & BP_IBS_CAP_ZEN4;
    uint64_t *control = &registers[BP_FETCH_CTL];
    struct vpmu_mapping mapping;

    *control |=
        BP_IBS_FETCH_COMPLETED |
        BP_FIELD_MAKE(BP_IBS_FETCH_LATENCY, 1 + outcome->cache_latency + outcome->tlb_latency) |
        flag(outcome->source > VPMU_FROM_L1, BP_IBS_FETCH_ICACHE_MISS) |
        flag(outcome->source > VPMU_FROM_L1 && zen4, BP_IBS_FETCH_OP_CACHE_MISS) |
        flag(outcome->source > VPMU_FROM_L2 && names_l2, BP_IBS_FETCH_L2_MISS) |
        flag(outcome->source > VPMU_FROM_L3 && zen4, BP_IBS_FETCH_L3_MISS) |
        flag(outcome->tlb != VPMU_TLB_HIT, BP_IBS_FETCH_L1_TLB_MISS) |
        flag(outcome->tlb == VPMU_TLB_WALK, BP_IBS_FETCH_L2_TLB_MISS);
    registers[BP_FETCH_LINADDR] = retired->address;
    registers[BP_FETCH_EXTD_CTL] =
        flag(caps->ibs & BP_IBS_CAP_FETCH_EXTENDED, outcome->tlb_latency);
    if (!vpmu_translate(guest, retired->address, &mapping))
        return;

    const enum bp_ibs_page_size size = page_size_of(&mapping);
    const bool shifted = (caps->errata & BP_ERRATUM_IBS_PAGE_SIZE) && size != BP_IBS_PAGE_4K;

    registers[BP_FETCH_PHYSADDR] = mapping.physical;
    *control |= BP_IBS_FETCH_PHYSICAL_VALID | BP_FIELD_MAKE(BP_IBS_FETCH_PAGE_SIZE, size + shifted);
}
