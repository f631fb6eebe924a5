/*
 * The x86 HAL, as a kernel calls it. Besides the two calls here, its #GP handler calls
 * bp_x86_fix_fault(), so that a register which CPUID promises in vain is survived.
 */
#ifndef BP_X86_HAL_H
#define BP_X86_HAL_H

#include "hal/x86/guarded.h"
#include "hal/x86/state.h"
#include "kernel/counter/counter.h"

/*
 * Finds out what works on the calling CPU, and gives it to the core. Call it after bp_cpu_init(),
 * on CPU 0 first, with interrupts off and the local APIC enabled. `xapic` is the address at which
 * the APIC's page is mapped, or NULL in x2APIC mode.
 */
void bp_x86_init(struct bp_x86 *x86, struct bp_cpu *cpu, volatile uint32_t *xapic);

bool bp_x86_claim_late_nmi(struct bp_cpu *cpu);

/*
 * Call it in each NMI, in place of bp_nmi(). Returns whether the NMI was, or could have been, a
 * PMU's. NMIs merge, so a kernel with sources of its own checks those whatever the answer.
 */
static inline bool bp_x86_nmi(struct bp_cpu *cpu, const struct bp_frame *interrupted)
{
    return __builtin_expect(bp_nmi(cpu, interrupted), 1) || bp_x86_claim_late_nmi(cpu);
}

#endif
