/* CPU model files and CPUID dumps. A model that is accepted must be one that can run. */
#include "host/vpmu/cpu_model.h"
#include "host/vpmu/pmu/driver_fake.h"
#include "qemu-tests/fuzz/fuzz.h"

static void run_on(const struct vpmu_cpu_model *model)
{
    emulator = (struct emulator){.blocks = g_ptr_array_new_with_free_func(g_free)};
    vpmu_machine_init(&emulator.machine, &model->geometry, &emulator_guest);
    vpmu_cpu_init(&emulator.cpu, &emulator.machine);
    vpmu_cpu_need(&emulator.cpu, VPMU_CYCLES);
    driver_pmu = (struct vpmu_pmu){};
    vpmu_pmu_reset(&driver_pmu, &emulator.cpu, &model->caps, &(struct vpmu_faults){});
    (void)driver_run(VPMU_KERNEL, 4);
    emulator_stop(nullptr);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(VpmuCpuModel) model = vpmu_cpu_model_read(fuzz_file(data, size), nullptr, &error);

    g_assert(!model != !error);
    if (model)
        run_on(model);
    return 0;
}
