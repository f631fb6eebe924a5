/* One table says where each IBS field is, and when it can be believed. */
#include "host/stream/ibs.h"

#include "hal/amd-ibs/registers.h"
#include "hal/x86/caps.h"
#include "hal/x86/registers.h"

constexpr uint64_t WHOLE = BP_BITS(63, 0);

enum {
    FAMILY_BULLDOZER = 0x15,
    FAMILY_ZEN = 0x17,
    MODEL_STEAMROLLER = 0x30,
    MODEL_EXCAVATOR = 0x60,
    KIB = 1024,
};

/* Conditions beyond a capability and the valid bits of the field's own register. */
enum condition {
    ALWAYS,
    FETCH_ICACHE_TRUSTED,
    FETCH_HAS_L2,
    FETCH_PHYSICAL,
    RIP_VALID,
    TARGET_VALID,
    BEFORE_ZEN,
    WIDE_DATA3,
    WIDE_DATA3_FRESH,
    TLB_VALID,
    OLD_TLB,
    DATA2_FRESH,
    LINE_STATE_VALID,
    DATA_LINEAR,
    DATA_PHYSICAL,
};

struct field_spec {
    const char *label;
    const char *name;
    uint8_t index; /* of its register */
    uint64_t mask;
    uint64_t valid; /* bits of that register that must all be set */
    uint32_t capability;
    enum condition condition;
};

#define FETCH(label, name, mask, ...) \
    {label, name, BP_FETCH_CTL, BP_IBS_FETCH_##mask __VA_OPT__(, ) __VA_ARGS__}
#define CTL(label, name, mask, ...) \
    {label, name, BP_OP_CTL, BP_IBS_OP_##mask __VA_OPT__(, ) __VA_ARGS__}
#define DATA(n, label, name, mask, ...) \
    {label, name, BP_OP_DATA##n, BP_IBS_DATA##n##_##mask __VA_OPT__(, ) __VA_ARGS__}

static const struct field_spec specs[IBS_FIELDS] = {
    [IBS_FETCH_PERIOD] = FETCH("MaxCnt", "period", MAX_COUNT),
    [IBS_FETCH_COUNT] = FETCH("Cnt", "count", COUNT),
    [IBS_FETCH_LATENCY] = FETCH("Lat", "latency", LATENCY),
    [IBS_FETCH_ENABLED] = FETCH("En", "enabled", ENABLE),
    [IBS_FETCH_VALID] = FETCH("Val", "valid", VALID),
    [IBS_FETCH_COMPLETED] = FETCH("Comp", "completed", COMPLETED),
    [IBS_FETCH_ICACHE_MISS] =
        FETCH("IcMiss", "icache_miss", ICACHE_MISS, .condition = FETCH_ICACHE_TRUSTED),
    [IBS_FETCH_PHYSICAL_VALID] = FETCH("PhyAddrValid", "physical_valid", PHYSICAL_VALID),
    [IBS_FETCH_PAGE_SIZE] = FETCH("L1TlbPgSz", "page_size", PAGE_SIZE, BP_IBS_FETCH_PHYSICAL_VALID),
    [IBS_FETCH_L1_TLB_MISS] = FETCH("L1TlbMiss", "l1_tlb_miss", L1_TLB_MISS),
    [IBS_FETCH_L2_TLB_MISS] = FETCH("L2TlbMiss", "l2_tlb_miss", L2_TLB_MISS),
    [IBS_FETCH_RANDOMISED] = FETCH("RandEn", "randomised", RANDOMISE),
    [IBS_FETCH_L2_MISS] =
        FETCH("L2Miss", "l2_miss", L2_MISS, BP_IBS_FETCH_COMPLETED, 0, FETCH_HAS_L2),
    [IBS_FETCH_L3_MISS_ONLY] =
        FETCH("L3MissOnly", "l3_miss_only", L3_MISS_ONLY, 0, BP_IBS_CAP_ZEN4),
    [IBS_FETCH_OP_CACHE_MISS] =
        FETCH("FetchOcMiss", "op_cache_miss", OP_CACHE_MISS, 0, BP_IBS_CAP_ZEN4),
    [IBS_FETCH_L3_MISS] = FETCH("FetchL3Miss", "l3_miss", L3_MISS, 0, BP_IBS_CAP_ZEN4),
    [IBS_FETCH_ADDRESS] = {"IbsFetchLinAd", "address", BP_FETCH_LINADDR, WHOLE},
    [IBS_FETCH_PHYSICAL] = {"IbsFetchPhysAd", "physical", BP_FETCH_PHYSADDR, WHOLE,
                            .condition = FETCH_PHYSICAL},
    [IBS_FETCH_TLB_REFILL_LATENCY] = {"IbsItlbRefillLat", "tlb_refill_latency", BP_FETCH_EXTD_CTL,
                                      BP_IBS_FETCH_TLB_REFILL_LATENCY, 0,
                                      BP_IBS_CAP_FETCH_EXTENDED},

    [IBS_OP_PERIOD] = CTL("MaxCnt", "period", MAX_COUNT),
    [IBS_OP_L3_MISS_ONLY] = CTL("L3MissOnly", "l3_miss_only", L3_MISS_ONLY, 0, BP_IBS_CAP_ZEN4),
    [IBS_OP_ENABLED] = CTL("En", "enabled", ENABLE),
    [IBS_OP_VALID] = CTL("Val", "valid", VALID),
    [IBS_OP_COUNTS_OPS] = CTL("CntCtl", "counts_ops", COUNT_OPS),
    [IBS_OP_COUNT] = CTL("CurCnt", "count", COUNT),
    [IBS_OP_LATENCY_THRESHOLD] = CTL("LdLatThrsh", "latency_threshold", LATENCY_THRESHOLD,
                                     BP_IBS_OP_LATENCY_ENABLE, BP_IBS_CAP_LOAD_LATENCY),
    [IBS_OP_RIP] = {"IbsOpRip", "rip", BP_OP_RIP, WHOLE, .condition = RIP_VALID},

    [IBS_OP_COMPLETE_TO_RETIRE] = DATA(, "CompToRetCtr", "complete_to_retire", COMPLETE_TO_RETIRE),
    [IBS_OP_TAG_TO_RETIRE] = DATA(, "TagToRetCtr", "tag_to_retire", TAG_TO_RETIRE),
    [IBS_OP_RETURN] = DATA(, "OpReturn", "return", RETURN, BP_IBS_DATA_BRANCH),
    [IBS_OP_TAKEN] = DATA(, "OpBrnTaken", "taken", TAKEN, BP_IBS_DATA_BRANCH),
    [IBS_OP_MISPREDICTED] = DATA(, "OpBrnMisp", "mispredicted", MISPREDICTED, BP_IBS_DATA_BRANCH),
    [IBS_OP_BRANCH] = DATA(, "BrnRet", "branch", BRANCH),
    [IBS_OP_RIP_INVALID] =
        DATA(, "RipInvalid", "rip_invalid", RIP_INVALID, 0, BP_IBS_CAP_RIP_INVALID),
    [IBS_OP_FUSED] = DATA(, "BrnFuse", "fused", FUSED_BRANCH, 0, BP_IBS_CAP_FUSED_BRANCH),
    [IBS_OP_MICROCODE] = DATA(, "Microcode", "microcode", MICROCODE),

    [IBS_OP_LINE_OWNED] =
        DATA(2, "CacheHitSt", "line_owned", LINE_OWNED, .condition = LINE_STATE_VALID),
    [IBS_OP_REMOTE_NODE] = DATA(2, "RmtNode", "remote_node", REMOTE_NODE, .condition = DATA2_FRESH),
    [IBS_OP_SOURCE] = DATA(2, "DataSrc", "source", SOURCE_LOW, .condition = DATA2_FRESH),
    [IBS_OP_STREAMING_STORE] =
        DATA(2, "StrmSt", "streaming_store", STREAMING_STORE, 0, BP_IBS_CAP_STREAMING_STORE),
    [IBS_OP_REMOTE_SOCKET] =
        DATA(2, "RmtSocket", "remote_socket", REMOTE_SOCKET, 0, BP_IBS_CAP_STREAMING_STORE),

    [IBS_OP_LOAD] = DATA(3, "LdOp", "load", LOAD),
    [IBS_OP_STORE] = DATA(3, "StOp", "store", STORE),
    [IBS_OP_L1_TLB_MISS] = DATA(3, "DcL1TlbMiss", "l1_tlb_miss", L1_TLB_MISS, 0, 0, TLB_VALID),
    [IBS_OP_L2_TLB_MISS] = DATA(3, "DcL2TlbMiss", "l2_tlb_miss", L2_TLB_MISS, 0, 0, TLB_VALID),
    [IBS_OP_L1_TLB_HIT_2M] = DATA(3, "DcL1TlbHit2M", "l1_tlb_hit_2m", L1_TLB_HIT_2M, 0, 0, OLD_TLB),
    [IBS_OP_L1_TLB_HIT_1G] = DATA(3, "DcL1TlbHit1G", "l1_tlb_hit_1g", L1_TLB_HIT_1G, 0, 0, OLD_TLB),
    [IBS_OP_PAGE_SIZE] = DATA(3, "DcPgSz", "page_size", PAGE_SIZE, BP_IBS_DATA3_PHYSICAL_VALID,
                              BP_IBS_CAP_PAGE_SIZE),
    [IBS_OP_L2_TLB_HIT_2M] = DATA(3, "DcL2TlbHit2M", "l2_tlb_hit_2m", L2_TLB_HIT_2M, 0, 0, OLD_TLB),
    [IBS_OP_CACHE_MISS] = DATA(3, "DcMiss", "cache_miss", CACHE_MISS),
    [IBS_OP_MISALIGNED] = DATA(3, "DcMisAcc", "misaligned", MISALIGNED),
    [IBS_OP_LOAD_BANK_CONFLICT] =
        DATA(3, "DcLdBnkCon", "load_bank_conflict", LOAD_BANK_CONFLICT, 0, 0, BEFORE_ZEN),
    [IBS_OP_STORE_BANK_CONFLICT] =
        DATA(3, "DcStBnkCon", "store_bank_conflict", STORE_BANK_CONFLICT, 0, 0, BEFORE_ZEN),
    [IBS_OP_FORWARDED] = DATA(3, "DcStToLdFwd", "forwarded", FORWARDED, 0, 0, BEFORE_ZEN),
    [IBS_OP_FORWARD_CANCELLED] =
        DATA(3, "DcStToLdCan", "forward_cancelled", FORWARD_CANCELLED, 0, 0, BEFORE_ZEN),
    [IBS_OP_WRITE_COMBINING] = DATA(3, "DcWcMemAcc", "write_combining", WRITE_COMBINING),
    [IBS_OP_UNCACHEABLE] = DATA(3, "DcUcMemAcc", "uncacheable", UNCACHEABLE),
    [IBS_OP_LOCKED] = DATA(3, "DcLockedOp", "locked", LOCKED),
    [IBS_OP_NO_MISS_BUFFER] = DATA(3, "DcMissNoMabAlloc", "no_miss_buffer", NO_MISS_BUFFER),
    [IBS_OP_ADDRESS_VALID] = DATA(3, "DcLinAddrValid", "address_valid", LINEAR_VALID),
    [IBS_OP_PHYSICAL_VALID] = DATA(3, "DcPhyAddrValid", "physical_valid", PHYSICAL_VALID),
    [IBS_OP_L2_TLB_HIT_1G] = DATA(3, "DcL2TlbHit1G", "l2_tlb_hit_1g", L2_TLB_HIT_1G, 0, 0, OLD_TLB),
    [IBS_OP_L2_MISS] = DATA(3, "L2Miss", "l2_miss", L2_MISS, 0, 0, WIDE_DATA3_FRESH),
    [IBS_OP_PREFETCH] = DATA(3, "SwPf", "prefetch", SOFTWARE_PREFETCH, 0, 0, WIDE_DATA3),
    [IBS_OP_WIDTH] = DATA(3, "OpMemWidth", "width", WIDTH, 0, 0, WIDE_DATA3),
    [IBS_OP_OPEN_REQUESTS] =
        DATA(3, "OpDcMissOpenMemReqs", "open_requests", OPEN_REQUESTS, 0, 0, WIDE_DATA3_FRESH),
    [IBS_OP_MISS_LATENCY] = DATA(3, "DcMissLat", "miss_latency", MISS_LATENCY,
                                 BP_IBS_DATA3_LOAD | BP_IBS_DATA3_CACHE_MISS),
    [IBS_OP_TLB_REFILL_LATENCY] =
        DATA(3, "TlbRefillLat", "tlb_refill_latency", TLB_REFILL_LATENCY, 0, 0, WIDE_DATA3),

    [IBS_OP_ADDRESS] = {"IbsDCLinAd", "address", BP_OP_DC_LINADDR, WHOLE, .condition = DATA_LINEAR},
    [IBS_OP_PHYSICAL] = {"IbsDCPhysAd", "physical", BP_OP_DC_PHYSADDR, WHOLE,
                         .condition = DATA_PHYSICAL},
    [IBS_OP_TARGET] = {"IbsBrTarget", "target", BP_OP_BR_TARGET, WHOLE, 0, BP_IBS_CAP_BRANCH_TARGET,
                       TARGET_VALID},
    [IBS_OP_LOAD_RESYNC] = DATA(4, "LdResync", "load_resync", LOAD_RESYNC, 0, BP_IBS_CAP_OP_DATA4),
};

static void answer_signature(const void *signature, uint32_t leaf, struct bp_cpuid *answer)
{
    if (leaf <= BP_CPUID_FEATURES)
        answer->eax = leaf == BP_CPUID_FEATURES ? *(const uint32_t *)signature : BP_CPUID_FEATURES;
}

struct ibs_cpu ibs_cpu_of(const struct run *run)
{
    struct bp_x86_caps caps;

    bp_x86_read_caps(&caps, answer_signature, &run->machine.pmu.signature);
    return (struct ibs_cpu){run->machine.pmu.ibs_capabilities,
                            bp_x86_ibs_errata(caps.family, caps.model), caps.family, caps.model};
}

static bool is_at_least(const struct ibs_cpu *cpu, uint32_t bulldozer_model)
{
    return cpu->family > FAMILY_BULLDOZER ||
           (cpu->family == FAMILY_BULLDOZER && cpu->model >= bulldozer_model);
}

static uint64_t source_of(const struct ibs_cpu *cpu, uint64_t data2)
{
    return cpu->capabilities & BP_IBS_CAP_ZEN4 ? BP_IBS_SOURCE(data2)
                                               : BP_FIELD_GET(data2, BP_IBS_DATA2_SOURCE_LOW);
}

static bool is_cache(uint64_t source)
{
    return source == BP_IBS_SOURCE_LOCAL_CACHE || source == BP_IBS_SOURCE_NODE_CACHE ||
           source == BP_IBS_SOURCE_REMOTE_CACHE || source == BP_IBS_SOURCE_FAR_CACHE;
}

static bool holds(const struct ibs_cpu *cpu, const uint64_t *registers, enum condition condition)
{
    const uint64_t data3 = registers[BP_OP_DATA3];
    const bool page_sizes = cpu->capabilities & BP_IBS_CAP_PAGE_SIZE;
    const bool fresh = !(cpu->errata & BP_ERRATUM_IBS_STALE_DATA2) ||
                       !(data3 & (BP_IBS_DATA3_NO_MISS_BUFFER | BP_IBS_DATA3_SOFTWARE_PREFETCH));

    switch (condition) {
    case ALWAYS:
        break;
    case FETCH_ICACHE_TRUSTED:
        return !(cpu->errata & BP_ERRATUM_IBS_ICACHE_MISS);
    case FETCH_HAS_L2:
        return cpu->family >= FAMILY_ZEN ||
               (cpu->family == FAMILY_BULLDOZER && cpu->model >= MODEL_EXCAVATOR);
    case FETCH_PHYSICAL:
        return registers[BP_FETCH_CTL] & BP_IBS_FETCH_PHYSICAL_VALID;
    case RIP_VALID:
        return !(cpu->capabilities & BP_IBS_CAP_RIP_INVALID) ||
               !(registers[BP_OP_DATA] & BP_IBS_DATA_RIP_INVALID);
    case TARGET_VALID:
        return (registers[BP_OP_DATA] & BP_IBS_DATA_BRANCH) && registers[BP_OP_BR_TARGET] != 0;
    case BEFORE_ZEN:
        return cpu->family < FAMILY_ZEN;
    case WIDE_DATA3:
        return is_at_least(cpu, MODEL_STEAMROLLER);
    case WIDE_DATA3_FRESH:
        return fresh && is_at_least(cpu, MODEL_STEAMROLLER);
    case TLB_VALID:
        return !page_sizes || (data3 & BP_IBS_DATA3_PHYSICAL_VALID);
    case OLD_TLB:
        return !page_sizes;
    case DATA2_FRESH:
        return fresh;
    case LINE_STATE_VALID:
        return fresh && !(cpu->errata & BP_ERRATUM_IBS_LINE_STATE) &&
               is_cache(source_of(cpu, registers[BP_OP_DATA2]));
    case DATA_LINEAR:
        return data3 & BP_IBS_DATA3_LINEAR_VALID;
    case DATA_PHYSICAL:
        return data3 & BP_IBS_DATA3_PHYSICAL_VALID;
    }
    return true;
}

/* 0 for a reserved code. */
static uint64_t page_size(const struct ibs_cpu *cpu, enum ibs_field field, uint64_t code)
{
    static const uint32_t usual[] = {4 * KIB, 2 * KIB * KIB, KIB * KIB * KIB, 0};
    static const uint32_t by_erratum[] = {4 * KIB, 16 * KIB, 2 * KIB * KIB, KIB * KIB * KIB};

    if (field == IBS_FETCH_PAGE_SIZE && (cpu->errata & BP_ERRATUM_IBS_PAGE_SIZE))
        return by_erratum[code];
    if (field == IBS_FETCH_PAGE_SIZE && code == BP_IBS_PAGE_16K && cpu->family == FAMILY_ZEN)
        return 16 * KIB;
    return usual[code];
}

/* Turns a field's code into its quantity. Fails if the code says that there is none. */
static bool scale(const struct ibs_cpu *cpu, enum ibs_field field, uint64_t raw, uint64_t *value)
{
    switch (field) {
    case IBS_FETCH_PERIOD:
    case IBS_FETCH_COUNT:
        *value *= BP_IBS_PERIOD_UNIT;
        return true;
    case IBS_OP_PERIOD:
        *value = BP_IBS_OP_PERIOD(raw);
        return true;
    case IBS_OP_LATENCY_THRESHOLD:
        *value = (*value + 1) * BP_IBS_LATENCY_UNIT;
        return true;
    case IBS_OP_SOURCE:
        *value = source_of(cpu, raw);
        return true;
    case IBS_OP_WIDTH:
        *value = UINT64_C(1) << *value >> 1;
        return *value != 0;
    case IBS_FETCH_PAGE_SIZE:
    case IBS_OP_PAGE_SIZE:
        *value = page_size(cpu, field, *value);
        return *value != 0;
    default:
        return true;
    }
}

bool ibs_get(const struct ibs_cpu *cpu, const struct sample_record *sample, enum ibs_field field,
             uint64_t *value)
{
    const struct field_spec *spec = &specs[field];
    const uint64_t raw = sample->ibs[spec->index];

    *value = 0;
    if (!(sample->parts & (field < IBS_OP_PERIOD ? BP_MASK_IBS_FETCH : BP_MASK_IBS_OP)) ||
        spec->index >= sample->ibs_count || (raw & spec->valid) != spec->valid ||
        (cpu->capabilities & spec->capability) != spec->capability ||
        !holds(cpu, sample->ibs, spec->condition))
        return false;
    *value = BP_FIELD_GET(raw, spec->mask);
    return scale(cpu, field, raw, value);
}

uint64_t ibs_value(const struct ibs_cpu *cpu, const struct sample_record *sample,
                   enum ibs_field field)
{
    uint64_t value;

    (void)ibs_get(cpu, sample, field, &value);
    return value;
}

const char *ibs_field_label(enum ibs_field field)
{
    return specs[field].label;
}

const char *ibs_field_name(enum ibs_field field)
{
    return specs[field].name;
}

bool ibs_field_is_address(enum ibs_field field)
{
    return specs[field].mask == WHOLE;
}

unsigned ibs_field_register(enum ibs_field field)
{
    return specs[field].index;
}

bool ibs_field_is_flag(enum ibs_field field)
{
    return __builtin_popcountll(specs[field].mask) == 1;
}
