/* Instruction-Based Sampling: capability bits, MSRs and their fields, for target and host alike. */
#ifndef BP_IBS_REGISTERS_H
#define BP_IBS_REGISTERS_H

#include "hal/x86/field.h"

/* EAX of CPUID leaf BP_CPUID_IBS */
#define BP_IBS_CAP_VALID BP_BIT(0)
#define BP_IBS_CAP_FETCH BP_BIT(1)
#define BP_IBS_CAP_OP BP_BIT(2)
#define BP_IBS_CAP_OP_COUNT BP_BIT(3) /* the op count can be read and written */
#define BP_IBS_CAP_COUNT_OPS BP_BIT(4)
#define BP_IBS_CAP_BRANCH_TARGET BP_BIT(5)
#define BP_IBS_CAP_WIDE_OP_COUNT BP_BIT(6)
#define BP_IBS_CAP_RIP_INVALID BP_BIT(7)
#define BP_IBS_CAP_FUSED_BRANCH BP_BIT(8)
#define BP_IBS_CAP_FETCH_EXTENDED BP_BIT(9)
#define BP_IBS_CAP_OP_DATA4 BP_BIT(10)
#define BP_IBS_CAP_ZEN4 BP_BIT(11) /* the L3-miss filter and the 5-bit data source */
#define BP_IBS_CAP_LOAD_LATENCY BP_BIT(12)
#define BP_IBS_CAP_DISABLE BP_BIT(13)
#define BP_IBS_CAP_FETCH_LATENCY BP_BIT(14)
#define BP_IBS_CAP_BIT63_FILTER BP_BIT(15)
#define BP_IBS_CAP_STREAMING_STORE BP_BIT(16) /* and the remote socket */
#define BP_IBS_CAP_MEMORY_PROFILER BP_BIT(18)
#define BP_IBS_CAP_PAGE_SIZE BP_BIT(19) /* Zen 5's dTLB fields */
/* What a CPU with IBS has, when that leaf is missing or not valid. */
#define BP_IBS_CAPS_DEFAULT (BP_IBS_CAP_VALID | BP_IBS_CAP_FETCH | BP_IBS_CAP_OP)

#define BP_MSR_IBS_FETCH_CTL 0xC0011030U
#define BP_MSR_IBS_FETCH_LINEAR 0xC0011031U
#define BP_MSR_IBS_FETCH_PHYSICAL 0xC0011032U
#define BP_MSR_IBS_OP_CTL 0xC0011033U
#define BP_MSR_IBS_OP_RIP 0xC0011034U
#define BP_MSR_IBS_OP_DATA 0xC0011035U
#define BP_MSR_IBS_OP_DATA2 0xC0011036U
#define BP_MSR_IBS_OP_DATA3 0xC0011037U
#define BP_MSR_IBS_DATA_LINEAR 0xC0011038U
#define BP_MSR_IBS_DATA_PHYSICAL 0xC0011039U
#define BP_MSR_IBS_CTL 0xC001103AU
#define BP_MSR_IBS_BRANCH_TARGET 0xC001103BU
#define BP_MSR_IBS_FETCH_EXTENDED 0xC001103CU
#define BP_MSR_IBS_OP_DATA4 0xC001103DU
#define BP_MSR_IBS_OP_CTL2 0xC001103EU
#define BP_MSR_IBS_FETCH_CTL2 0xC001103FU

/* IBS_CTL. On family 10h it mirrors a register of each northbridge, which software must set. */
#define BP_IBS_CTL_LVT BP_BITS(3, 0)
#define BP_IBS_CTL_LVT_VALID BP_BIT(8)
#define BP_IBS_NORTHBRIDGE_ID 0x12031022U /* device and vendor */
#define BP_IBS_NORTHBRIDGE_CTL 0x1CCU

/* Periods */
#define BP_IBS_PERIOD_UNIT 16U
#define BP_IBS_MIN_FETCH_PERIOD 0x10U
#define BP_IBS_MIN_OP_PERIOD 0x90U
#define BP_IBS_MAX_PERIOD 0xFFFF0U
#define BP_IBS_MAX_WIDE_PERIOD 0x7FFFFF0U /* op, with BP_IBS_CAP_WIDE_OP_COUNT */
#define BP_IBS_LATENCY_UNIT 128U

/* FETCH_CTL */
#define BP_IBS_FETCH_MAX_COUNT BP_BITS(15, 0) /* in BP_IBS_PERIOD_UNITs, as is the count */
#define BP_IBS_FETCH_COUNT BP_BITS(31, 16)
#define BP_IBS_FETCH_LATENCY BP_BITS(47, 32)
#define BP_IBS_FETCH_ENABLE BP_BIT(48)
#define BP_IBS_FETCH_VALID BP_BIT(49)
#define BP_IBS_FETCH_COMPLETED BP_BIT(50)
#define BP_IBS_FETCH_ICACHE_MISS BP_BIT(51)
#define BP_IBS_FETCH_PHYSICAL_VALID BP_BIT(52)
#define BP_IBS_FETCH_PAGE_SIZE BP_BITS(54, 53) /* enum bp_ibs_page_size */
#define BP_IBS_FETCH_L1_TLB_MISS BP_BIT(55)
#define BP_IBS_FETCH_L2_TLB_MISS BP_BIT(56)
#define BP_IBS_FETCH_RANDOMISE BP_BIT(57)
#define BP_IBS_FETCH_L2_MISS BP_BIT(58)
#define BP_IBS_FETCH_L3_MISS_ONLY BP_BIT(59) /* this and the next two: BP_IBS_CAP_ZEN4 */
#define BP_IBS_FETCH_OP_CACHE_MISS BP_BIT(60)
#define BP_IBS_FETCH_L3_MISS BP_BIT(61)

/* FETCH_EXTD_CTL */
#define BP_IBS_FETCH_TLB_REFILL_LATENCY BP_BITS(15, 0)

/* FETCH_CTL2 */
#define BP_IBS_FETCH2_DISABLE BP_BIT(0)
#define BP_IBS_FETCH2_LATENCY_THRESHOLD BP_BITS(4, 1) /* in BP_IBS_LATENCY_UNITs */
#define BP_IBS_FETCH2_DROP_HIGH BP_BIT(5)
#define BP_IBS_FETCH2_DROP_LOW BP_BIT(6)

enum bp_ibs_page_size {
    BP_IBS_PAGE_4K,
    BP_IBS_PAGE_2M,
    BP_IBS_PAGE_1G,
    BP_IBS_PAGE_16K /* fetch on family 17h; otherwise reserved */
};

/* OP_CTL */
#define BP_IBS_OP_MAX_COUNT BP_BITS(15, 0) /* bits 19:4 of the period */
#define BP_IBS_OP_L3_MISS_ONLY BP_BIT(16)
#define BP_IBS_OP_ENABLE BP_BIT(17)
#define BP_IBS_OP_VALID BP_BIT(18)
#define BP_IBS_OP_COUNT_OPS BP_BIT(19)           /* dispatched ops, not cycles */
#define BP_IBS_OP_MAX_COUNT_HIGH BP_BITS(26, 20) /* the same bits of the period */
#define BP_IBS_OP_COUNT BP_BITS(58, 32)
#define BP_IBS_OP_COUNT_NARROW BP_BITS(51, 32) /* all of it, without BP_IBS_CAP_WIDE_OP_COUNT */
#define BP_IBS_OP_COUNT_RANDOM BP_BITS(38, 32) /* what a sample leaves in the count */
#define BP_IBS_OP_LATENCY_THRESHOLD BP_BITS(62, 59) /* in BP_IBS_LATENCY_UNITs, less one */
#define BP_IBS_OP_LATENCY_ENABLE BP_BIT(63)

/* The bits of OP_CTL that hold a period, and back. The first serves FETCH_CTL too. */
#define BP_IBS_PERIOD_BITS(period)                                       \
    (BP_FIELD_MAKE(BP_IBS_OP_MAX_COUNT, (period) / BP_IBS_PERIOD_UNIT) | \
     (BP_IBS_OP_MAX_COUNT_HIGH & (period)))
#define BP_IBS_OP_PERIOD(ctl)                                      \
    (BP_FIELD_GET(ctl, BP_IBS_OP_MAX_COUNT) * BP_IBS_PERIOD_UNIT | \
     (BP_IBS_OP_MAX_COUNT_HIGH & (ctl)))
#define BP_IBS_FETCH_PERIOD(ctl) (BP_FIELD_GET(ctl, BP_IBS_FETCH_MAX_COUNT) * BP_IBS_PERIOD_UNIT)

/* OP_CTL2 */
#define BP_IBS_OP2_DISABLE BP_BIT(0)
#define BP_IBS_OP2_DROP_LOW BP_BIT(1)
#define BP_IBS_OP2_DROP_HIGH BP_BIT(2)
#define BP_IBS_OP2_STREAMING_STORES_ONLY BP_BIT(3)

/* OP_DATA */
#define BP_IBS_DATA_COMPLETE_TO_RETIRE BP_BITS(15, 0)
#define BP_IBS_DATA_TAG_TO_RETIRE BP_BITS(31, 16)
#define BP_IBS_DATA_RESYNC BP_BIT(32) /* this and the next: 10h, 12h and Bulldozer */
#define BP_IBS_DATA_RETURN_MISPREDICTED BP_BIT(33)
#define BP_IBS_DATA_RETURN BP_BIT(34) /* this and the next two need BP_IBS_DATA_BRANCH */
#define BP_IBS_DATA_TAKEN BP_BIT(35)
#define BP_IBS_DATA_MISPREDICTED BP_BIT(36)
#define BP_IBS_DATA_BRANCH BP_BIT(37)
#define BP_IBS_DATA_RIP_INVALID BP_BIT(38)
#define BP_IBS_DATA_FUSED_BRANCH BP_BIT(39)
#define BP_IBS_DATA_MICROCODE BP_BIT(40)

/* OP_DATA2, for loads that missed L1 and L2 */
#define BP_IBS_DATA2_SOURCE_LOW BP_BITS(2, 0)
#define BP_IBS_DATA2_REMOTE_NODE BP_BIT(4)
#define BP_IBS_DATA2_LINE_OWNED BP_BIT(5)      /* else modified; only for cache sources */
#define BP_IBS_DATA2_SOURCE_HIGH BP_BITS(7, 6) /* BP_IBS_CAP_ZEN4 */
#define BP_IBS_DATA2_STREAMING_STORE BP_BIT(8)
#define BP_IBS_DATA2_REMOTE_SOCKET BP_BIT(9)

/* The source in OP_DATA2 of a CPU with BP_IBS_CAP_ZEN4, and back. */
#define BP_IBS_SOURCE(data2)                                                                      \
    (BP_FIELD_GET(data2, BP_IBS_DATA2_SOURCE_LOW) | BP_FIELD_GET(data2, BP_IBS_DATA2_SOURCE_HIGH) \
                                                        << 3)
#define BP_IBS_SOURCE_BITS(source)                    \
    (BP_FIELD_MAKE(BP_IBS_DATA2_SOURCE_LOW, source) | \
     BP_FIELD_MAKE(BP_IBS_DATA2_SOURCE_HIGH, (source) >> 3))

enum bp_ibs_source {
    BP_IBS_SOURCE_NONE = 0,
    BP_IBS_SOURCE_LOCAL_CACHE = 1, /* L3, or a neighbour's L1 or L2: 10h, early 15h, and Zen 4 on */
    BP_IBS_SOURCE_NODE_CACHE = 2,
    BP_IBS_SOURCE_DRAM = 3,
    BP_IBS_SOURCE_REMOTE_CACHE = 4, /* before Zen 4 */
    BP_IBS_SOURCE_FAR_CACHE = 5,    /* the same, from Zen 4 */
    BP_IBS_SOURCE_SLOW_MEMORY = 6,
    BP_IBS_SOURCE_IO = 7,
    BP_IBS_SOURCE_EXTENSION_MEMORY = 8,
    BP_IBS_SOURCE_PEER_MEMORY = 12,
};

/* OP_DATA3. Bits 31:20 and 63:48 are absent on 10h, and on 15h before model 30h. */
#define BP_IBS_DATA3_LOAD BP_BIT(0)
#define BP_IBS_DATA3_STORE BP_BIT(1)
#define BP_IBS_DATA3_L1_TLB_MISS BP_BIT(2)
#define BP_IBS_DATA3_L2_TLB_MISS BP_BIT(3)
#define BP_IBS_DATA3_L1_TLB_HIT_2M BP_BIT(4)
#define BP_IBS_DATA3_L1_TLB_HIT_1G BP_BIT(5)
#define BP_IBS_DATA3_PAGE_SIZE BP_BITS(5, 4) /* in their place, with BP_IBS_CAP_PAGE_SIZE */
#define BP_IBS_DATA3_L2_TLB_HIT_2M BP_BIT(6)
#define BP_IBS_DATA3_CACHE_MISS BP_BIT(7)
#define BP_IBS_DATA3_MISALIGNED BP_BIT(8)
#define BP_IBS_DATA3_LOAD_BANK_CONFLICT BP_BIT(9) /* this and the next three: before Zen */
#define BP_IBS_DATA3_STORE_BANK_CONFLICT BP_BIT(10)
#define BP_IBS_DATA3_FORWARDED BP_BIT(11)
#define BP_IBS_DATA3_FORWARD_CANCELLED BP_BIT(12)
#define BP_IBS_DATA3_WRITE_COMBINING BP_BIT(13)
#define BP_IBS_DATA3_UNCACHEABLE BP_BIT(14)
#define BP_IBS_DATA3_LOCKED BP_BIT(15)
#define BP_IBS_DATA3_NO_MISS_BUFFER BP_BIT(16)
#define BP_IBS_DATA3_LINEAR_VALID BP_BIT(17)
#define BP_IBS_DATA3_PHYSICAL_VALID BP_BIT(18)
#define BP_IBS_DATA3_L2_TLB_HIT_1G BP_BIT(19)
#define BP_IBS_DATA3_L2_MISS BP_BIT(20)
#define BP_IBS_DATA3_SOFTWARE_PREFETCH BP_BIT(21)
#define BP_IBS_DATA3_WIDTH BP_BITS(25, 22) /* w means 2^(w-1) bytes; 0, not given */
#define BP_IBS_DATA3_OPEN_REQUESTS BP_BITS(31, 26)
#define BP_IBS_DATA3_MISS_LATENCY BP_BITS(47, 32)
#define BP_IBS_DATA3_TLB_REFILL_LATENCY BP_BITS(63, 48)

/* OP_DATA4 */
#define BP_IBS_DATA4_LOAD_RESYNC BP_BIT(0)

#endif
