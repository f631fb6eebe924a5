/* What the parts of the HAL ask of each other. */
#ifndef BP_X86_DRIVERS_H
#define BP_X86_DRIVERS_H

#include "hal/x86/hardware.h"
#include "hal/x86/state.h"

/* AMD's and Intel's counters. The set-up returns its enum bp_finding bits. */
extern const struct bp_pmu bp_x86_counters;
uint32_t bp_x86_set_up_counters(struct bp_x86 *x86);
bool bp_x86_can_sample_clocks(const struct bp_x86 *x86);

/* Writes an event select. For a fixed counter only the mode and interrupt bits matter. */
void bp_x86_select(const struct bp_x86 *x86, unsigned slot, uint64_t select);

/* What a counter counts under `select` in bp_x86_known_loop(), with a few instructions more. */
uint64_t bp_x86_count_loop(const struct bp_x86 *x86, unsigned slot, uint64_t select,
                           uint32_t rounds);

/* AMD's Instruction-Based Sampling. The set-up returns its enum bp_finding bits. */
extern const struct bp_pmu bp_ibs;
uint32_t bp_ibs_set_up(struct bp_x86 *x86);

/* In a set of IBS's registers. */
#define BP_IBS_REGISTER(msr) (1U << ((msr) - BP_MSR_IBS_FETCH_CTL))

/* Stops the unit with that control register, whose enable bit is among those of `enable`. */
void bp_ibs_disable(const struct bp_x86 *x86, uint32_t msr, uint64_t enable);

/* Points an entry of the local vector table at the NMI. Fails if there is no such entry. */
bool bp_x86_route_nmi(const struct bp_x86 *x86, unsigned lvt);

/* Tells the host what the CPU is, and what it can count. */
void bp_x86_describe(const struct bp_x86 *x86, struct bp_pmu_report *report);

/* Adds enum bp_finding bits to what the host is told. */
void bp_x86_report(const struct bp_cpu *cpu, uint32_t findings);

/*
 * An NMI can arrive after another has served its overflow, or after its source was stopped. A
 * driver calls this on both occasions, and for a while an NMI that nobody explains is claimed.
 */
static inline void bp_x86_expect_late_nmi(struct bp_x86 *x86)
{
    x86->last_cause = bp_x86_read_tsc();
}

#endif
