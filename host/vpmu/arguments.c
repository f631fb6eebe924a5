/* The -cpu and -plugin arguments, and those that make a run repeat. */
#include "host/vpmu/arguments.h"

#include "hal/x86/registers.h"

/* Five levels of page tables would only slow a guest down: none of the models has them. */
#define DEFAULT_QEMU_CPU "max,la57=off"

/* In QEMU's options a comma ends a value, unless it is doubled. */
static void append_value(GString *text, const char *key, const char *value)
{
    g_autoptr(GString) escaped = g_string_new(value);

    g_string_replace(escaped, ",", ",,", 0);
    g_string_append_printf(text, "%s%s", key, escaped->str);
}

static void append_values(GString *text, const char *key, const char *const *values)
{
    for (; values && *values; values++)
        append_value(text, key, *values);
}

static char *plugin_argument(const char *plugin, const struct vpmu_cpu_model *model,
                             const struct vpmu_options *options)
{
    GString *text = g_string_new(nullptr);

    append_value(text, "file=", plugin);
    append_value(text, ",model=", model->path);
    append_values(text, ",set=", options->overrides);
    append_values(text, ",fault=", options->faults);
    append_values(text, ",", options->plugin_arguments);
    if (options->steady_disks)
        g_string_append(text, ",steady-disks=on");
    if (options->hold_fd > 0)
        g_string_append_printf(text, ",hold=%d", options->hold_fd);
    return g_string_free(text, false);
}

static char *cpu_argument(const struct vpmu_cpu_model *model, const char *qemu_cpu)
{
    static const char *const vendors[] = {
        [BP_X86_AMD] = "AuthenticAMD",
        [BP_X86_HYGON] = "HygonGenuine",
        [BP_X86_INTEL] = "GenuineIntel",
    };
    const struct bp_x86_caps *caps = &model->caps;
    const uint32_t last_leaf = bp_x86_is_amd(caps) ? BP_CPUID_AMD_PERFMON : BP_CPUID_SIZES;
    /* -cpu has no way to escape a comma. */
    g_autofree char *name =
        g_strcanon(g_strdup(model->name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-.", '_');

    /* With min-, QEMU still adds the leaves that its own features need. */
    return g_strdup_printf("%s,vendor=%s,family=%u,model=%u,stepping=%u,min-level=%u,"
                           "min-xlevel=%#x,model-id=" VPMU_BRAND " %s",
                           qemu_cpu, vendors[caps->vendor], caps->family, caps->model,
                           caps->stepping, BP_CPUID_INTEL_PERFMON, last_leaf, name);
}

static void add(GPtrArray *arguments, const char *option, char *value)
{
    g_ptr_array_add(arguments, g_strdup(option));
    g_ptr_array_add(arguments, value);
}

void vpmu_append_arguments(GPtrArray *arguments, const char *plugin,
                           const struct vpmu_cpu_model *model, const struct vpmu_options *options)
{
    const char *cpu = options->qemu_cpu ? options->qemu_cpu : DEFAULT_QEMU_CPU;

    add(arguments, "-accel", g_strdup("tcg"));
    add(arguments, "-cpu", options->keep_identity ? g_strdup(cpu) : cpu_argument(model, cpu));
    add(arguments, "-plugin", plugin_argument(plugin, model, options));
    add(arguments, "-icount",
        g_strdup_printf("shift=%s,sleep=%s", options->shift ? options->shift : "0",
                        options->realtime ? "on" : "off"));
    /* With it, a request would be started by QEMU's main loop, and not by the guest's write. */
    if (options->steady_disks)
        add(arguments, "-global", g_strdup("virtio-blk-pci-base.ioeventfd=off"));
    if (options->realtime)
        return;
    add(arguments, "-rtc", g_strdup("clock=vm,base=2020-01-01"));
    add(arguments, "-seed", g_strdup("1"));
}
