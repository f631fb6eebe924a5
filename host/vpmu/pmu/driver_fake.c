/* The stand-in for a driver. */
#include "host/vpmu/pmu/driver_fake.h"

constexpr int CODE = 0x1000;

struct vpmu_pmu driver_pmu;
struct bp_x86_caps driver_caps;
static struct vpmu_faults faults;

void driver_boot(const char *model, const char *fault)
{
    g_autofree char *path = g_strconcat("boards/cpus/", model, VPMU_MODEL_SUFFIX, nullptr);
    g_autoptr(VpmuCpuModel) read = vpmu_cpu_model_read(path, nullptr, nullptr);

    driver_caps = read->caps;
    faults = (struct vpmu_faults){};
    assert_true(!fault || vpmu_faults_add(&faults, fault, nullptr));
    driver_pmu = (struct vpmu_pmu){};
    vpmu_pmu_reset(&driver_pmu, &emulator.cpu, &driver_caps, &faults);
    vpmu_pmu_write_apic(&driver_pmu, BP_APIC_LVT_COUNTERS, BP_APIC_NMI);
    vpmu_pmu_write_apic(&driver_pmu, BP_APIC_EXTENDED_LVT(0), BP_APIC_NMI);
}

uint64_t driver_read(uint32_t msr)
{
    uint64_t value = 0;

    assert_true(vpmu_is_pmu_msr(msr) && vpmu_pmu_read_msr(&driver_pmu, msr, &value));
    return value;
}

void driver_write(uint32_t msr, uint64_t value)
{
    assert_true(vpmu_is_pmu_msr(msr) && vpmu_pmu_write_msr(&driver_pmu, msr, value));
}

bool driver_faults_on(uint32_t msr)
{
    uint64_t value;

    return vpmu_is_pmu_msr(msr) && !vpmu_pmu_read_msr(&driver_pmu, msr, &value);
}

unsigned driver_run(enum vpmu_mode mode, unsigned instructions)
{
    unsigned nmis = 0;

    emulator_loop(emulator_block(CODE, mode, "ffc9 75fc"), CODE, instructions / 2);
    for (uint32_t message; vpmu_pmu_take_interrupt(&driver_pmu, &message);)
        nmis += message == BP_APIC_NMI;
    return nmis;
}
