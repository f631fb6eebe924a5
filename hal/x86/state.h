/* The HAL's state for one CPU. A kernel allocates it, and otherwise leaves it alone. */
#ifndef BP_X86_STATE_H
#define BP_X86_STATE_H

#include "hal/x86/caps.h"
#include "kernel/counter/state.h"

enum {
    BP_X86_FIXED_COUNTERS = 3, /* Intel's fourth is of no use without its top-down metrics */
    BP_X86_SLOTS = BP_X86_MAX_COUNTERS + BP_X86_FIXED_COUNTERS,
};

enum bp_ibs_unit {
    BP_IBS_FETCH,
    BP_IBS_OP,
    BP_IBS_UNITS
};

/* One hardware counter: a general one, or from BP_X86_MAX_COUNTERS on a fixed one. */
struct bp_x86_slot {
    struct bp_counter *owner;
    uint32_t select_msr;
    uint32_t counter_msr;
    uint32_t pmc;     /* its number for RDPMC */
    uint32_t finding; /* the enum bp_finding that keeps it from being used, or 0 */
};

struct bp_x86 {
    struct bp_x86_caps caps;
    volatile uint32_t unexplained_nmis;
    volatile uint32_t *xapic;
    uint64_t last_cause; /* the TSC, when there was last a reason for an NMI */

    /* These three are sets of slots. */
    uint32_t usable;
    uint32_t free;
    uint32_t armed; /* those that sample */
    uint32_t min_period;
    uint64_t counter_mask;
    bool claims_all; /* a source is in use whose NMIs leave no trace: the timer, or a probe */
    bool counters_interrupt;
    bool unmask_lvt;     /* delivering the interrupt may mask it */
    uint32_t status_msr; /* global status, then control, then clear; 0 without them */
    uint64_t ours;       /* the bits of the usable slots in those three */
    uint64_t running;    /* values for the global control */
    uint64_t frozen;

    uint32_t ibs_finding;   /* the enum bp_finding that keeps IBS from being used, or 0 */
    uint32_t ibs_registers; /* a BP_IBS_REGISTER() for each that this CPU has */
    struct bp_counter *ibs_owners[BP_IBS_UNITS];

    struct bp_x86_slot slots[BP_X86_SLOTS];
    struct bp_ibs_sample ibs_sample; /* here, since an NMI has little stack */
    struct bp_x86_timer *timer;
    struct bp_counter *timer_owner;
};

static inline struct bp_x86 *bp_x86_of(const struct bp_cpu *cpu)
{
    return (struct bp_x86 *)cpu->hal_state;
}

#endif
