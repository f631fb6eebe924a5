/* QEMU's arguments for the virtual PMU, and the shipped models. */
#include "host/vpmu/launch.h"

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/vpmu/admit.h"
#include "host/vpmu/arguments.h"
#include "host/vpmu/faults.h"
#include "host/vpmu/model/event.h"

#define MODEL_FOLDER "cpus"

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GStrv vpmu_list_models(void)
{
    g_autofree char *path = path_in_library(MODEL_FOLDER);
    g_autoptr(GDir) folder = g_dir_open(path, 0, nullptr);
    GPtrArray *names = g_ptr_array_new();

    for (const char *file; folder && (file = g_dir_read_name(folder));) {
        if (g_str_has_suffix(file, VPMU_MODEL_SUFFIX))
            g_ptr_array_add(names, g_strndup(file, strlen(file) - strlen(VPMU_MODEL_SUFFIX)));
    }
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, nullptr);
    return (GStrv)g_ptr_array_free(names, false);
}

struct vpmu_cpu_model *vpmu_load_model(const char *name_or_path, const char *const *overrides,
                                       GError **error)
{
    const char *name = name_or_path ? name_or_path : VPMU_DEFAULT_MODEL;
    g_auto(GStrv) shipped = vpmu_list_models();

    if (g_strv_contains((const char *const *)shipped, name)) {
        g_autofree char *file = g_strconcat(MODEL_FOLDER "/", name, VPMU_MODEL_SUFFIX, nullptr);
        g_autofree char *path = path_in_library(file);

        return vpmu_cpu_model_read(path, overrides, error);
    }
    if (strchr(name, '/') || g_file_test(name, G_FILE_TEST_EXISTS))
        return vpmu_cpu_model_read(name, overrides, error);

    g_autofree char *names = g_strjoinv(", ", shipped);

    (void)refuse(error, "there is no CPU model '%s' (give a file, or one of %s)", name, names);
    return nullptr;
}

enum vpmu_support vpmu_event_support(const struct vpmu_cpu_model *model,
                                     const struct bp_event *event)
{
    if (event->type == BP_TYPE_SOFTWARE)
        return VPMU_EXACT;

    const enum vpmu_event counted = vpmu_event_of(&model->caps, event);

    if (counted == VPMU_NO_EVENT)
        return VPMU_UNSUPPORTED;
    /* Whatever IBS counts, its samples hold misses and latencies. */
    return vpmu_event_is_exact(counted) && event->type != BP_TYPE_IBS_OP ? VPMU_EXACT
                                                                         : VPMU_MODELLED;
}

struct vpmu_cpu_model *vpmu_check_options(const struct vpmu_options *options, GError **error)
{
    struct vpmu_faults faults = {};

    for (const char *const *fault = options->faults; fault && *fault; fault++) {
        if (!vpmu_faults_add(&faults, *fault, error))
            return nullptr;
    }
    return vpmu_load_model(options->cpu_model, options->overrides, error);
}

bool vpmu_add_arguments(GPtrArray *arguments, const char *qemu, const struct vpmu_options *options,
                        GError **error)
{
    g_autoptr(VpmuCpuModel) model = vpmu_check_options(options, error);
    g_autofree char *plugin = model ? vpmu_admit(qemu, error) : nullptr;

    if (!plugin)
        return false;
    vpmu_append_arguments(arguments, plugin, model, options);
    return true;
}
