/* Finds the command's own files. */
#include "host/base/paths.h"

#include <glib.h>

char *path_of_self(void)
{
    g_autoptr(GError) error = NULL;
    char *path = g_file_read_link("/proc/self/exe", &error);

    if (!path)
        g_error("%s (is /proc mounted?)", error->message);
    return path;
}

char *path_in_library(const char *name)
{
    g_autofree char *self = path_of_self();
    g_autofree char *path = g_build_filename(self, "..", "..", "lib", "bareperf", name, NULL);

    return g_canonicalize_filename(path, NULL);
}
