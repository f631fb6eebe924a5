/* Finds the command's own files, and follows the user's paths. */
#include "host/base/paths.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    LINKS_MAX = 40 /* as in Linux, which then refuses the path itself */
};

char *path_of_self(void)
{
    g_autoptr(GError) error = nullptr;
    char *path = g_file_read_link("/proc/self/exe", &error);

    if (!path)
        g_error("%s (is /proc mounted?)", error->message);
    return path;
}

char *path_in_library(const char *name)
{
    g_autofree char *self = path_of_self();
    g_autofree char *path = g_build_filename(self, "..", "..", "lib", "bareperf", name, nullptr);

    return g_canonicalize_filename(path, nullptr);
}

static bool is_in_proc(const char *folder)
{
    struct statfs system;

    return statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

char *path_follow(const char *path)
{
    char *name = g_strdup(path);

    for (int links = 0; links < LINKS_MAX; links++) {
        g_autofree char *folder = g_path_get_dirname(name);
        g_autofree char *target = is_in_proc(folder) ? nullptr : g_file_read_link(name, nullptr);

        if (!target)
            break;
        g_free(name);
        name = g_path_is_absolute(target) ? g_strdup(target)
                                          : g_build_filename(folder, target, nullptr);
    }
    return name;
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat a;
    struct stat b;

    return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool is_same_name(const char *path, const char *other)
{
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *other_name = g_path_get_basename(other);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *other_folder = g_path_get_dirname(other);

    return g_str_equal(name, other_name) && is_same_file(folder, other_folder);
}

bool path_is_same(const char *path, const char *other)
{
    g_autofree char *a = path_follow(path);
    g_autofree char *b = path_follow(other);

    return g_str_equal(a, b) || is_same_file(a, b) || is_same_name(a, b);
}

int path_descriptor(const char *path)
{
    if (g_str_equal(path, "-"))
        return STDOUT_FILENO;

    g_autofree char *real = path_follow(path);
    g_autofree char *folder = g_path_get_dirname(real);
    g_autofree char *name = g_path_get_basename(real);
    guint64 number;

    if (is_same_file(folder, "/proc/self/fd") &&
        g_ascii_string_to_unsigned(name, 10, 0, G_MAXINT, &number, nullptr))
        return (int)number;
    return -1;
}

int path_open_output(const char *path, int flags)
{
    const int descriptor = path_descriptor(path);

    return descriptor >= 0 ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0)
                           : open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, DEFFILEMODE);
}
