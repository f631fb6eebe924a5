/* Faults that real PMUs have, which can be switched on to test a driver. */
#ifndef HOST_VPMU_FAULTS_H
#define HOST_VPMU_FAULTS_H

#include <glib.h>
#include <stdint.h>

/* As the value of a fault: every counter, or every MSR of the PMU. */
constexpr uint32_t VPMU_EVERY = UINT32_MAX;

enum vpmu_fault {
    VPMU_FAULT_SKID,           /* each interrupt comes this many instructions late */
    VPMU_FAULT_LATE_NMI,       /* each comes again this much later, when it has been served */
    VPMU_FAULT_NMI_AFTER_STOP, /* one comes this long after a counter or IBS is stopped */
    VPMU_FAULT_MSR_GP,         /* this MSR raises #GP */
    VPMU_FAULT_HELD_COUNTER,   /* firmware has left this counter running */
    VPMU_FAULT_STUCK_COUNTER,  /* this counter never moves */
    VPMU_FAULT_SLOW_COUNTER,   /* this counter sees one event in VPMU_SLOW_DIVISOR */
    VPMU_FAULTS
};

constexpr int VPMU_SLOW_DIVISOR = 100;

struct vpmu_faults {
    bool on[VPMU_FAULTS];
    uint32_t value[VPMU_FAULTS];
};

/* Switches on the fault that `text` names, as NAME or NAME=VALUE. */
bool vpmu_faults_add(struct vpmu_faults *faults, const char *text, GError **error);

/* Whether the fault is on for that counter or MSR. */
static inline bool vpmu_fault_hits(const struct vpmu_faults *faults, enum vpmu_fault fault,
                                   uint32_t which)
{
    return faults->on[fault] &&
           (faults->value[fault] == VPMU_EVERY || faults->value[fault] == which);
}

#endif
