/* A register file behind hardware.h, with just enough behaviour to drive the HAL in a test. */
#ifndef BP_X86_HARDWARE_FAKE_H
#define BP_X86_HARDWARE_FAKE_H

#include <stddef.h>

#include "hal/x86/hardware.h"

/* The CPUID answers that matter here. Those below are of real CPUs, from libcpuid's dumps. */
struct fake_cpu {
    uint32_t vendor;
    uint32_t signature;
    uint32_t features_ecx;
    uint32_t extended_ecx;
    uint32_t ibs;
    struct bp_cpuid perfmon; /* the vendor's own leaf */
};

extern const struct fake_cpu fake_thuban, fake_bulldozer, fake_zen1, fake_zen2, fake_zen3,
    fake_zen4, fake_zen5, fake_conroe, fake_skylake, fake_icelake;

struct fake_write {
    uint32_t msr;
    uint64_t value;
};

#define FAKE_APIC_WORDS 1024
#define FAKE_MAX_WRITES 512

extern struct fake_x86 {
    struct bp_x86_caps caps;
    uint32_t apic[FAKE_APIC_WORDS]; /* also what the x2APIC's MSRs reach */
    uint64_t tsc;
    uint32_t faulting_msr;                     /* raises #GP, as does any that this CPU lacks */
    bool ignores_writes;                       /* as an emulator with no PMU does */
    uint32_t stuck_slots;                      /* counters that stay as they are */
    uint32_t slow_slots;                       /* counters that miss 99 events in 100 */
    struct fake_write writes[FAKE_MAX_WRITES]; /* since fake_x86_forget_writes() */
    size_t write_count;
} fake_x86;

void fake_x86_reset(const struct fake_cpu *cpu);
void fake_x86_cpuid(const void *context, uint32_t leaf, struct bp_cpuid *answer);

/* The register itself, to be set or examined behind the driver's back. */
uint64_t *fake_x86_msr(uint32_t msr);
void fake_x86_forget_writes(void);

/* Lets ring 0 cause `count` of the event with that select code. Returns whether an NMI is due. */
bool fake_x86_count(uint64_t code, uint64_t count);

#endif
