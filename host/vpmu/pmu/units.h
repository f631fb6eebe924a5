/* What the files of the PMU ask of each other. */
#ifndef HOST_VPMU_PMU_UNITS_H
#define HOST_VPMU_PMU_UNITS_H

#include "host/vpmu/pmu/pmu.h"

/* One RDMSR or WRMSR. Each unit decodes both in one place, and returns false for a #GP. */
struct vpmu_msr_access {
    uint32_t msr;
    bool write;
    uint64_t value;
};

/* For a register that can only be read. */
static inline bool vpmu_answer(struct vpmu_msr_access *access, uint64_t value)
{
    access->value = value;
    return !access->write;
}

bool vpmu_amd_access(struct vpmu_pmu *pmu, struct vpmu_msr_access *access);
bool vpmu_intel_access(struct vpmu_pmu *pmu, struct vpmu_msr_access *access);
bool vpmu_ibs_access(struct vpmu_pmu *pmu, struct vpmu_msr_access *access);

void vpmu_counters_reset(struct vpmu_pmu *pmu);
/* The global bits of the counters that this CPU has. */
uint64_t vpmu_counters_present(const struct vpmu_pmu *pmu);
uint64_t vpmu_counter_read(const struct vpmu_counter *counter);
void vpmu_counter_select(struct vpmu_counter *counter, uint64_t select);
bool vpmu_access_count(struct vpmu_counter *counter, struct vpmu_msr_access *access);
bool vpmu_access_select(struct vpmu_counter *counter, struct vpmu_msr_access *access);
bool vpmu_access_global_control(struct vpmu_pmu *pmu, struct vpmu_msr_access *access);
bool vpmu_access_global_clear(struct vpmu_pmu *pmu, struct vpmu_msr_access *access);

void vpmu_ibs_reset(struct vpmu_pmu *pmu);

void vpmu_interrupts_reset(struct vpmu_pmu *pmu);
void vpmu_interrupt(struct vpmu_pmu *pmu, enum vpmu_line line);
/* A source of interrupts on that line has been stopped. */
void vpmu_interrupts_stopped(struct vpmu_pmu *pmu, enum vpmu_line line);

#endif
