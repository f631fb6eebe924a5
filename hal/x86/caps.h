/* What CPUID promises. Pure, so that the host can ask the same of a model or a recording. */
#ifndef BP_X86_CAPS_H
#define BP_X86_CAPS_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/counter/config.h"

#ifdef __cplusplus
extern "C" {
#endif

#define BP_X86_MAX_COUNTERS 8 /* general ones; a CPU's further counters go unused */

/* Cycles and instructions do not need Intel's fixed counters. */
#define BP_X86_WITH_FIXED (BP_WITH_INTEL && BP_WITH_ALL_EVENTS)

struct bp_cpuid {
    uint32_t eax;
    uint32_t ebx;
    uint32_t ecx;
    uint32_t edx;
};

/* Answers for subleaf 0 of `leaf`. `answer` starts as zeros. */
typedef void bp_cpuid_fn(const void *context, uint32_t leaf, struct bp_cpuid *answer);

enum bp_x86_vendor {
    BP_X86_OTHER,
    BP_X86_AMD,
    BP_X86_HYGON,
    BP_X86_INTEL
};

enum bp_x86_feature {
    BP_X86_APIC = 1 << 0,
    BP_X86_X2APIC = 1 << 1,
    BP_X86_HYPERVISOR = 1 << 2,
    BP_X86_MPERF = 1 << 3,
    BP_X86_EXTENDED_COUNTERS = 1 << 4, /* AMD's six, at BP_MSR_AMD_SELECT() */
    BP_X86_PERFMON_V2 = 1 << 5,        /* AMD's global control and status */
    BP_X86_HYBRID = 1 << 6,            /* the counters given are those that all cores have */
    BP_X86_IBS_HIDDEN = 1 << 7,        /* IBS is described but not offered: firmware left it off */
};

/* Numbers are those of AMD's revision guides. */
enum bp_x86_erratum {
    /* For the driver: */
    BP_ERRATUM_IBS_NO_LVT = 1 << 0,       /* 10h: firmware assigns IBS no interrupt */
    BP_ERRATUM_IBS_STUCK_NMI = 1 << 1,    /* 420: zero the period before clearing the enable */
    BP_ERRATUM_IBS_STICKY_DATA3 = 1 << 2, /* 718: TLB bits of OP_DATA3 stay set until zeroed */
    BP_ERRATUM_IBS_FETCH_START = 1 << 3,  /* 719: the fetch count cannot be given a start value */
    BP_ERRATUM_IBS_FETCH_RESET = 1 << 4,  /* 16h to 18h: it resets only as the enable rises */
    BP_ERRATUM_IBS_FETCH_ZERO = 1 << 5,   /* 1197: a fetch sample may have address 0 */
    /* For whoever decodes a sample: */
    BP_ERRATUM_IBS_ICACHE_MISS = 1 << 6, /* 1238: that bit of FETCH_CTL is wrong */
    BP_ERRATUM_IBS_STALE_DATA2 = 1 << 7, /* 1293: so is miss data, after a prefetch or no buffer */
    BP_ERRATUM_IBS_PAGE_SIZE = 1 << 8,   /* 1347: fetch page sizes read 4K, 16K, 2M, 1G */
    BP_ERRATUM_IBS_LINE_STATE = 1 << 9,  /* Zen 3: BP_IBS_DATA2_LINE_OWNED is wrong */
};

struct bp_x86_caps {
    uint32_t ibs;      /* BP_IBS_CAP_ bits; 0 without IBS */
    uint16_t features; /* enum bp_x86_feature */
    uint16_t errata;   /* enum bp_x86_erratum */
    uint16_t family;
    uint8_t model;
    uint8_t stepping;
    uint8_t vendor;   /* enum bp_x86_vendor */
    uint8_t counters; /* general ones */
    uint8_t counter_bits;
    uint8_t intel_version;
    uint8_t fixed_counters; /* a bit for each enum bp_intel_fixed_counter */
    uint8_t fixed_bits;
    uint8_t missing_events; /* a bit for each enum bp_intel_architectural_event */
    uint8_t reserved;
};

/* Asks for no leaf beyond those that the CPU says it has. */
void bp_x86_read_caps(struct bp_x86_caps *caps, bp_cpuid_fn *cpuid, const void *context);

/* The errata of an AMD or Hygon CPU that has IBS. */
uint16_t bp_x86_ibs_errata(unsigned family, unsigned model);

static inline bool bp_x86_is_amd(const struct bp_x86_caps *caps)
{
    return BP_WITH_AMD && (caps->vendor == BP_X86_AMD || caps->vendor == BP_X86_HYGON);
}

/* Whether the counters are Intel's, if there are any. A build for one vendor needs no test. */
static inline bool bp_x86_is_intel(const struct bp_x86_caps *caps)
{
    return BP_WITH_INTEL && (!BP_WITH_AMD || caps->vendor == BP_X86_INTEL);
}

#ifdef __cplusplus
}
#endif

#endif
