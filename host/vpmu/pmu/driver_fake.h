/* Stands in for a guest's driver in unit tests: a shipped model's PMU, on the fake emulator. */
#ifndef HOST_VPMU_PMU_DRIVER_FAKE_H
#define HOST_VPMU_PMU_DRIVER_FAKE_H

#include "host/vpmu/model/emulator_fake.h"
#include "host/vpmu/pmu/pmu.h"

extern struct vpmu_pmu driver_pmu;
extern struct bp_x86_caps driver_caps;

/* Once a test. Both lines are set to deliver NMIs. `fault` may be nullptr. */
void driver_boot(const char *model, const char *fault);

/* Each fails the test on a #GP. */
uint64_t driver_read(uint32_t msr);
void driver_write(uint32_t msr, uint64_t value);

bool driver_faults_on(uint32_t msr);

/* Runs that many instructions, an even number, half of them branches. Returns the NMIs now due. */
unsigned driver_run(enum vpmu_mode mode, unsigned instructions);

#endif
