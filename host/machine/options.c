/* The table of a machine's options. */
#include "host/machine/options.h"

#define ROW(name, kind, field, ...) \
    OPTION(name, 0, kind, struct machine_options, field, __VA_ARGS__)

const struct option_spec machine_option_table[] = {
    ROW("smp", OPTION_NUMBER, cpus, "N", "how many CPUs (default 1)", .minimum = 1,
        .maximum = BOARD_MAX_CPUS),
    ROW("memory", OPTION_SIZE, memory, "SIZE", "how much RAM (default 2G)",
        .minimum = MACHINE_MEMORY_MIN, .maximum = MACHINE_MEMORY_MAX),
    ROW("cpu-model", OPTION_TEXT, cpu_model, "NAME|FILE",
        "the CPU that the virtual PMU imitates (default " VPMU_DEFAULT_MODEL ")"),
    ROW("model-set", OPTION_TEXTS, overrides, "KEY=VALUE", "change the model's geometry"),
    ROW("pmu-fault", OPTION_TEXTS, faults, "NAME", "give the virtual PMU a fault of real parts"),
    ROW("accel", OPTION_CHOICE, accelerator, "tcg|kvm",
        "emulate, with the virtual PMU (default); or use the host's CPU"),
    ROW("realtime", OPTION_SET, realtime, nullptr,
        "keep the host's pace and never wait for it; such a run does not repeat"),
    ROW("qemu", OPTION_TEXT, qemu, "PATH", "the QEMU to run"),
    {},
};

const char *machine_pmu_option_given(const struct machine_options *options)
{
    if (options->cpu_model)
        return "--cpu-model";
    if (options->overrides)
        return "--model-set";
    return options->faults ? "--pmu-fault" : nullptr;
}

const char *machine_option_given(const struct machine_options *options)
{
    if (options->cpus)
        return "--smp";
    if (options->memory)
        return "--memory";
    if (options->accelerator != ACCELERATOR_TCG)
        return "--accel";
    return options->qemu ? "--qemu" : machine_pmu_option_given(options);
}

static const char *const *vector_of(GPtrArray *texts)
{
    if (!texts)
        return nullptr;
    if (texts->pdata[texts->len - 1])
        g_ptr_array_add(texts, nullptr);
    return (const char *const *)texts->pdata;
}

struct vpmu_options machine_pmu_options(const struct machine_options *options)
{
    return (struct vpmu_options){
        .cpu_model = options->cpu_model,
        .overrides = vector_of(options->overrides),
        .faults = vector_of(options->faults),
        .realtime = options->realtime,
        .plugin_arguments = options->plugin_arguments,
    };
}
