/* CPUID leaves, counter MSRs and local APIC registers, for the target and the host alike. */
#ifndef BP_X86_REGISTERS_H
#define BP_X86_REGISTERS_H

#include "hal/x86/field.h"

/* CPUID. A field's name gives its register. */

#define BP_CPUID_VENDOR 0x0U /* EAX is the highest basic leaf; EBX, EDX, ECX spell the vendor */
#define BP_CPUID_EBX_AMD 0x68747541U   /* "Auth" */
#define BP_CPUID_EBX_HYGON 0x6F677948U /* "Hygo" */
#define BP_CPUID_EBX_INTEL 0x756E6547U /* "Genu" */

#define BP_CPUID_FEATURES 0x1U
#define BP_CPUID_EAX_STEPPING BP_BITS(3, 0)
#define BP_CPUID_EAX_MODEL BP_BITS(7, 4)
#define BP_CPUID_EAX_FAMILY BP_BITS(11, 8)
#define BP_CPUID_EAX_EXTENDED_MODEL BP_BITS(19, 16)
#define BP_CPUID_EAX_EXTENDED_FAMILY BP_BITS(27, 20)
#define BP_CPUID_EBX_APIC_ID BP_BITS(31, 24)
#define BP_CPUID_ECX_PERF_CAPABILITIES BP_BIT(15)
#define BP_CPUID_ECX_X2APIC BP_BIT(21)
#define BP_CPUID_ECX_HYPERVISOR BP_BIT(31)
#define BP_CPUID_EDX_TSC BP_BIT(4)
#define BP_CPUID_EDX_APIC BP_BIT(9)

#define BP_CPUID_INTEL_CACHES 0x4U /* a subleaf for each; ECX is its sets. Counts are less one */
#define BP_CPUID_EAX_CACHE_TYPE BP_BITS(4, 0)
#define BP_CPUID_EAX_CACHE_LEVEL BP_BITS(7, 5)
#define BP_CPUID_EBX_CACHE_LINE BP_BITS(11, 0)
#define BP_CPUID_EBX_CACHE_PARTITIONS BP_BITS(21, 12)
#define BP_CPUID_EBX_CACHE_WAYS BP_BITS(31, 22)

#define BP_CPUID_POWER 0x6U
#define BP_CPUID_ECX_MPERF BP_BIT(0)

#define BP_CPUID_STRUCTURED 0x7U
#define BP_CPUID_EDX_HYBRID BP_BIT(15)

#define BP_CPUID_INTEL_PERFMON 0xAU /* EBX: missing events. ECX, from version 5: fixed counters */
#define BP_CPUID_EAX_PERFMON_VERSION BP_BITS(7, 0)
#define BP_CPUID_EAX_COUNTERS BP_BITS(15, 8)
#define BP_CPUID_EAX_COUNTER_BITS BP_BITS(23, 16)
#define BP_CPUID_EAX_EVENT_BITS BP_BITS(31, 24)
#define BP_CPUID_EDX_FIXED_COUNTERS BP_BITS(4, 0)
#define BP_CPUID_EDX_FIXED_BITS BP_BITS(12, 5)
#define BP_CPUID_EDX_NO_ANY_THREAD BP_BIT(15)

#define BP_CPUID_INTEL_CORE_TYPE 0x1AU
#define BP_CPUID_EAX_CORE_TYPE BP_BITS(31, 24)
#define BP_CORE_TYPE_EFFICIENCY 0x20
#define BP_CORE_TYPE_PERFORMANCE 0x40

#define BP_CPUID_EXTENDED 0x80000000U /* EAX is the highest extended leaf */

#define BP_CPUID_EXTENDED_FEATURES 0x80000001U
#define BP_CPUID_ECX_EXTENDED_APIC BP_BIT(3)
#define BP_CPUID_ECX_IBS BP_BIT(10)
#define BP_CPUID_ECX_TOPOLOGY BP_BIT(22)
#define BP_CPUID_ECX_EXTENDED_COUNTERS BP_BIT(23)
#define BP_CPUID_ECX_FABRIC_COUNTERS BP_BIT(24)
#define BP_CPUID_ECX_LLC_COUNTERS BP_BIT(28)

#define BP_CPUID_BRAND 0x80000002U /* and the next two leaves: 48 characters */
#define BP_CPUID_BRAND_LEAVES 3

#define BP_CPUID_AMD_L1 0x80000005U /* ECX is the data cache, EDX the instruction cache */
#define BP_CPUID_L1_WAYS BP_BITS(23, 16)
#define BP_CPUID_L1_KIB BP_BITS(31, 24)

#define BP_CPUID_AMD_L2_L3 0x80000006U
#define BP_CPUID_L2_L3_WAYS BP_BITS(15, 12) /* a code, in ECX and in EDX */
#define BP_CPUID_ECX_L2_KIB BP_BITS(31, 16)
#define BP_CPUID_EDX_L3_SIZE BP_BITS(31, 18) /* in half mebibytes */

#define BP_CPUID_SIZES 0x80000008U
#define BP_CPUID_EBX_FREE_INSTRUCTION_COUNTER BP_BIT(1)
#define BP_CPUID_EBX_BRANCH_SAMPLING BP_BIT(31)

#define BP_CPUID_IBS 0x8000001BU /* EAX holds the BP_IBS_CAP_ bits */

#define BP_CPUID_AMD_CACHES 0x8000001DU /* laid out as Intel's */

#define BP_CPUID_AMD_PERFMON 0x80000022U
#define BP_CPUID_EAX_PERFMON_V2 BP_BIT(0)
#define BP_CPUID_EAX_LBR_V2 BP_BIT(1)
#define BP_CPUID_EAX_LBR_FREEZE BP_BIT(2)
#define BP_CPUID_EBX_CORE_COUNTERS BP_BITS(3, 0)
#define BP_CPUID_EBX_LBR_DEPTH BP_BITS(9, 4)
#define BP_CPUID_EBX_FABRIC_COUNTERS BP_BITS(15, 10)

/* Clocks */

#define BP_MSR_TSC 0x10U
#define BP_MSR_MPERF 0xE7U /* ticks at the TSC's rate, while the CPU is not halted */
#define BP_MSR_APERF 0xE8U

/* The event select register of both vendors */

#define BP_SELECT_EVENT BP_BITS(7, 0)
#define BP_SELECT_UNIT_MASK BP_BITS(15, 8)
#define BP_SELECT_USER BP_BIT(16)
#define BP_SELECT_KERNEL BP_BIT(17)
#define BP_SELECT_EDGE BP_BIT(18)
#define BP_SELECT_PIN_CONTROL BP_BIT(19) /* Intel */
#define BP_SELECT_INTERRUPT BP_BIT(20)
#define BP_SELECT_ANY_THREAD BP_BIT(21) /* Intel, from version 3 */
#define BP_SELECT_ENABLE BP_BIT(22)
#define BP_SELECT_INVERT BP_BIT(23)
#define BP_SELECT_THRESHOLD BP_BITS(31, 24)
#define BP_SELECT_EVENT_HIGH BP_BITS(35, 32) /* AMD: bits 11:8 of the event */
#define BP_SELECT_GUEST_ONLY BP_BIT(40)      /* AMD */
#define BP_SELECT_HOST_ONLY BP_BIT(41)       /* AMD */

/* The fields that say what is counted. */
#define BP_SELECT_CODE (BP_SELECT_EVENT | BP_SELECT_UNIT_MASK | BP_SELECT_EVENT_HIGH)
#define BP_SELECT(event, unit_mask)                                                              \
    (BP_FIELD_MAKE(BP_SELECT_EVENT, event) | BP_FIELD_MAKE(BP_SELECT_EVENT_HIGH, (event) >> 8) | \
     BP_FIELD_MAKE(BP_SELECT_UNIT_MASK, unit_mask))
/* The whole 12-bit event number of a select. */
#define BP_SELECT_EVENT_OF(select) \
    (BP_FIELD_GET(select, BP_SELECT_EVENT) | BP_FIELD_GET(select, BP_SELECT_EVENT_HIGH) << 8)

/* AMD core counters */

#define BP_AMD_LEGACY_COUNTERS 4
#define BP_AMD_EXTENDED_COUNTERS 6
#define BP_AMD_COUNTER_BITS 48

#define BP_MSR_AMD_LEGACY_SELECT(n) (0xC0010000U + (n))
#define BP_MSR_AMD_LEGACY_COUNTER(n) (0xC0010004U + (n))
#define BP_MSR_AMD_SELECT(n) (0xC0010200U + 2 * (n))
#define BP_MSR_AMD_COUNTER(n) (0xC0010201U + 2 * (n))

/* PerfMonV2. Bit n of each is counter n. */
#define BP_MSR_AMD_GLOBAL_STATUS 0xC0000300U
#define BP_MSR_AMD_GLOBAL_CONTROL 0xC0000301U
#define BP_MSR_AMD_GLOBAL_CLEAR 0xC0000302U
#define BP_AMD_STATUS_LBR_FROZEN BP_BIT(58)

#define BP_MSR_AMD_FREE_INSTRUCTIONS 0xC00000E9U
#define BP_MSR_AMD_HWCR 0xC0010015U
#define BP_AMD_HWCR_FREE_INSTRUCTIONS BP_BIT(30)
#define BP_MSR_AMD_NORTHBRIDGE 0xC001001FU
#define BP_AMD_NORTHBRIDGE_WIDE_PCI BP_BIT(46) /* port 0xCF8 reaches registers past 0xFF */

enum bp_amd_event {
    BP_AMD_EVENT_FLOPS = 0x003, /* from family 17h, needs a pair of counters */
    BP_AMD_EVENT_CYCLES = 0x076,
    BP_AMD_EVENT_INSTRUCTIONS = 0x0C0,
    BP_AMD_EVENT_OPS = 0x0C1,
    BP_AMD_EVENT_BRANCHES = 0x0C2,
    BP_AMD_EVENT_BRANCH_MISSES = 0x0C3,
    BP_AMD_EVENT_TAKEN_BRANCHES = 0x0C4,
    BP_AMD_EVENT_RETURNS = 0x0C8,
    BP_AMD_EVENT_MERGE = 0xFFF, /* makes an odd counter the upper half of its neighbour */
};
#define BP_AMD_MERGE_COUNT 0xFFFFU /* what that upper half is loaded with */

/* Intel architectural counters */

#define BP_MSR_INTEL_SELECT(n) (0x186U + (n))
#define BP_MSR_INTEL_COUNTER(n) (0xC1U + (n))       /* a write sign-extends its low 32 bits */
#define BP_MSR_INTEL_WIDE_COUNTER(n) (0x4C1U + (n)) /* with BP_INTEL_CAP_WIDE_WRITES */
#define BP_MSR_INTEL_FIXED_COUNTER(n) (0x309U + (n))
#define BP_MSR_INTEL_CAPABILITIES 0x345U
#define BP_INTEL_CAP_WIDE_WRITES BP_BIT(13)

#define BP_MSR_INTEL_FIXED_CONTROL 0x38DU /* these four bits for each fixed counter */
#define BP_INTEL_FIXED_KERNEL BP_BIT(0)
#define BP_INTEL_FIXED_USER BP_BIT(1)
#define BP_INTEL_FIXED_ANY_THREAD BP_BIT(2)
#define BP_INTEL_FIXED_INTERRUPT BP_BIT(3)
#define BP_INTEL_FIXED_CONTROL_BITS 4
#define BP_INTEL_FIXED_CONTROL_MASK 0xFU

/* From version 2. */
#define BP_MSR_INTEL_GLOBAL_STATUS 0x38EU
#define BP_MSR_INTEL_GLOBAL_CONTROL 0x38FU
#define BP_MSR_INTEL_GLOBAL_CLEAR 0x390U
#define BP_MSR_INTEL_GLOBAL_SET 0x391U    /* from version 4 */
#define BP_MSR_INTEL_GLOBAL_IN_USE 0x392U /* from version 4 */
#define BP_INTEL_GLOBAL_GENERAL BP_BITS(31, 0)
#define BP_INTEL_GLOBAL_FIXED BP_BITS(47, 32)
#define BP_INTEL_STATUS_METRICS BP_BIT(48)
#define BP_INTEL_STATUS_TRACE BP_BIT(55)
#define BP_INTEL_STATUS_LBR_FROZEN BP_BIT(58)
#define BP_INTEL_STATUS_COUNTERS_FROZEN BP_BIT(59)
#define BP_INTEL_STATUS_ASIF BP_BIT(60)
#define BP_INTEL_STATUS_UNCORE BP_BIT(61)
#define BP_INTEL_STATUS_PEBS BP_BIT(62)
#define BP_INTEL_STATUS_CONDITION_CHANGED BP_BIT(63)

enum bp_intel_fixed_counter {
    BP_INTEL_FIXED_INSTRUCTIONS,
    BP_INTEL_FIXED_CYCLES,
    BP_INTEL_FIXED_REF_CYCLES,
    BP_INTEL_FIXED_SLOTS,
    BP_INTEL_FIXED_COUNTERS
};

/* Bit numbers in EBX of BP_CPUID_INTEL_PERFMON. */
enum bp_intel_architectural_event {
    BP_INTEL_ARCH_CYCLES,
    BP_INTEL_ARCH_INSTRUCTIONS,
    BP_INTEL_ARCH_BUS_CYCLES,
    BP_INTEL_ARCH_LLC_REFERENCES,
    BP_INTEL_ARCH_LLC_MISSES,
    BP_INTEL_ARCH_BRANCHES,
    BP_INTEL_ARCH_BRANCH_MISSES,
    BP_INTEL_ARCH_SLOTS,
    BP_INTEL_ARCH_EVENTS
};

/* Unit mask and event, as in a select. */
enum bp_intel_event {
    BP_INTEL_EVENT_CYCLES = 0x003C,
    BP_INTEL_EVENT_INSTRUCTIONS = 0x00C0,
    BP_INTEL_EVENT_INSTRUCTIONS_PRECISE = 0x01C0, /* erratum HSW11 limits its period */
    BP_INTEL_EVENT_REF_CYCLES = 0x0300,           /* no real code: names the fixed counter */
    BP_INTEL_EVENT_SLOTS = 0x0400,                /* likewise */
};

#define BP_RDPMC_FIXED 0x40000000U /* plus n, in ECX */
#define BP_CR4_USER_RDPMC BP_BIT(8)

/* The local APIC. Registers go by their xAPIC offsets. */

#define BP_MSR_APIC_BASE 0x1BU
#define BP_APIC_BASE_BOOT_CPU BP_BIT(8)
#define BP_APIC_BASE_X2APIC BP_BIT(10)
#define BP_APIC_BASE_ENABLE BP_BIT(11)
#define BP_APIC_BASE_ADDRESS BP_BITS(51, 12)
#define BP_APIC_DEFAULT_ADDRESS 0xFEE00000U
#define BP_MSR_X2APIC(offset) (0x800U + (offset) / 16)

enum bp_apic_register {
    BP_APIC_ID = 0x020,
    BP_APIC_VERSION = 0x030,
    BP_APIC_TASK_PRIORITY = 0x080,
    BP_APIC_EOI = 0x0B0,
    BP_APIC_SPURIOUS = 0x0F0,
    BP_APIC_ERROR_STATUS = 0x280,
    BP_APIC_COMMAND = 0x300,
    BP_APIC_COMMAND_HIGH = 0x310,
    BP_APIC_LVT_TIMER = 0x320,
    BP_APIC_LVT_THERMAL = 0x330,
    BP_APIC_LVT_COUNTERS = 0x340,
    BP_APIC_LVT_LINT0 = 0x350,
    BP_APIC_LVT_LINT1 = 0x360,
    BP_APIC_LVT_ERROR = 0x370,
    BP_APIC_TIMER_INITIAL = 0x380,
    BP_APIC_TIMER_CURRENT = 0x390,
    BP_APIC_TIMER_DIVIDE = 0x3E0,
    BP_APIC_EXTENDED_FEATURES = 0x400, /* AMD, as are the next two */
    BP_APIC_EXTENDED_CONTROL = 0x410,
    BP_APIC_EXTENDED_LVT0 = 0x500,
};
#define BP_APIC_EXTENDED_LVTS 4
#define BP_APIC_EXTENDED_LVT(n) (BP_APIC_EXTENDED_LVT0 + 0x10 * (n))
#define BP_APIC_EXTENDED_LVT_COUNT BP_BITS(23, 16) /* of BP_APIC_EXTENDED_FEATURES */
#define BP_APIC_VERSION_EXTENDED BP_BIT(31)
#define BP_APIC_SPURIOUS_ENABLE BP_BIT(8)
#define BP_APIC_XAPIC_ID BP_BITS(31, 24) /* of BP_APIC_ID and BP_APIC_COMMAND_HIGH */
#define BP_APIC_TIMER_DIVIDE_BY_1 0xBU

/* Fields of an LVT entry and of the command register. */
#define BP_APIC_VECTOR BP_BITS(7, 0)
#define BP_APIC_DELIVERY BP_BITS(10, 8) /* holds one of the next six, which are in place */
#define BP_APIC_FIXED 0x000U
#define BP_APIC_SMI 0x200U
#define BP_APIC_NMI 0x400U
#define BP_APIC_INIT 0x500U
#define BP_APIC_STARTUP 0x600U
#define BP_APIC_EXTERNAL 0x700U
#define BP_APIC_PENDING BP_BIT(12)
#define BP_APIC_ASSERT BP_BIT(14)
#define BP_APIC_LEVEL_TRIGGERED BP_BIT(15)
#define BP_APIC_MASKED BP_BIT(16)
#define BP_APIC_TIMER_PERIODIC BP_BIT(17)
#define BP_APIC_TO_SELF BP_BIT(18)
#define BP_APIC_TO_OTHERS BP_BITS(19, 18)

#endif
