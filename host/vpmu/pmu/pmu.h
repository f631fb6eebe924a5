/* One CPU's PMU as a driver sees it: CPUID bits, MSRs, RDPMC, LVT entries and interrupts. */
#ifndef HOST_VPMU_PMU_PMU_H
#define HOST_VPMU_PMU_PMU_H

#include "hal/amd-ibs/registers.h"
#include "hal/x86/registers.h"
#include "host/vpmu/cpu_model.h"
#include "host/vpmu/faults.h"
#include "host/vpmu/model/cpu.h"
#include "kernel/counter/format.h"

/* Fixed counters follow the general ones. */
constexpr int VPMU_COUNTERS = BP_X86_MAX_COUNTERS + BP_INTEL_FIXED_COUNTERS;

/* Each has an LVT entry. IBS has the first of AMD's extended ones. */
enum vpmu_line {
    VPMU_LINE_COUNTERS,
    VPMU_LINE_IBS,
    VPMU_LINES = VPMU_LINE_IBS + BP_APIC_EXTENDED_LVTS
};

struct vpmu_counter {
    struct vpmu_watch overflow; /* its modes are none while the counter stands still */
    struct vpmu_pmu *pmu;
    uint64_t select; /* a fixed counter has one too, made from its control bits */
    enum vpmu_event event;
    uint64_t value; /* as it was when the event's total was `since` */
    uint64_t since;
    uint64_t mask;
    uint64_t global_bit;
    unsigned divisor; /* events for each count; 0 if it is stuck */
};

struct vpmu_sampler {
    struct vpmu_watch tag;
    uint64_t registers[BP_OP_REGISTERS]; /* the first is the control register */
    bool running;
    uint64_t origin; /* the event's total at which the count was, or would have been, 0 */
};

struct vpmu_pmu {
    struct vpmu_cpu *cpu;
    const struct bp_x86_caps *caps;
    const struct vpmu_faults *faults;
    struct vpmu_counter counters[VPMU_COUNTERS];
    uint64_t global_control, global_status, fixed_control;
    struct vpmu_sampler ibs_op, ibs_fetch;
    uint64_t random; /* seeded, so that runs repeat */

    uint32_t lvt[VPMU_LINES];
    unsigned raised;       /* a bit for each line */
    uint64_t raised_clock; /* when the last was */
    struct vpmu_watch delayed[VPMU_LINES];
};

/* `pmu` must start as zeros. A later call is a reset. `caps` and `faults` must outlive it. */
void vpmu_pmu_reset(struct vpmu_pmu *pmu, struct vpmu_cpu *cpu, const struct bp_x86_caps *caps,
                    const struct vpmu_faults *faults);

/* Whether some PMU has this MSR. The next two answer only for those. */
bool vpmu_is_pmu_msr(uint32_t msr);

/* These return false for a #GP. No block may be open. */
bool vpmu_pmu_read_msr(struct vpmu_pmu *pmu, uint32_t msr, uint64_t *value);
bool vpmu_pmu_write_msr(struct vpmu_pmu *pmu, uint32_t msr, uint64_t value);
bool vpmu_pmu_rdpmc(struct vpmu_pmu *pmu, uint32_t index, uint64_t *value);

/* The PMU's registers in the local APIC, by xAPIC offset. False if it has no such register. */
bool vpmu_pmu_read_apic(const struct vpmu_pmu *pmu, uint32_t offset, uint64_t *value);
bool vpmu_pmu_write_apic(struct vpmu_pmu *pmu, uint32_t offset, uint64_t value);

/* Takes an interrupt that is due, as an LVT's vector and delivery mode. Each makes the CPU yield.
 */
bool vpmu_pmu_take_interrupt(struct vpmu_pmu *pmu, uint32_t *message);

/* Whether a model has a say in this CPUID leaf. */
bool vpmu_is_pmu_leaf(uint32_t leaf);

/* Puts the model's PMU bits into the emulator's answer, less those of what is not modelled. */
void vpmu_amend_cpuid(const struct vpmu_cpu_model *model, uint32_t leaf, uint32_t subleaf,
                      struct bp_cpuid *answer);

#endif
