/* Finds the built-in workloads. */
#include "host/machine/workloads.h"

#include <string.h>

#include "host/base/paths.h"

#define FOLDER "workloads"

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GStrv workload_names(void)
{
    g_autofree char *path = path_in_library(FOLDER);
    g_autoptr(GDir) folder = g_dir_open(path, 0, nullptr);
    GPtrArray *names = g_ptr_array_new();

    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_names);
    g_ptr_array_add(names, nullptr);
    return (GStrv)g_ptr_array_free(names, false);
}

char *workload_path(const char *name)
{
    g_autofree char *folder = path_in_library(FOLDER);

    return g_build_filename(folder, name, nullptr);
}
