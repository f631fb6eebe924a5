/* Holds each file that is written against every other. */
#include "host/check/claims.h"

#include <string.h>
#include <sys/stat.h>

#include "host/base/error.h"
#include "host/base/paths.h"

/* Writing twice to a device or a pipe loses nothing. */
static bool can_be_overwritten(const char *path)
{
    struct stat status;

    return stat(path, &status) != 0 || S_ISREG(status.st_mode);
}

static bool check_against(const struct claim *claims, const struct claim *other, GError **error)
{
    for (const struct claim *claim = claims; other->path && claim->role; claim++) {
        if (claim != other && claim->written && claim->path && can_be_overwritten(claim->path) &&
            path_is_same(claim->path, other->path))
            return refuse(error, "%s %s would overwrite %s (give it a file of its own)",
                          claim->role, claim->path, other->role);
    }
    return true;
}

bool claims_check(const struct claim *claims, GError **error)
{
    for (const struct claim *other = claims; other->role; other++) {
        if (!check_against(claims, other, error))
            return false;
    }
    return true;
}

static bool check_needed(const struct claim *claims, const struct benchmark *benchmark,
                         const char *role, const char *path, GError **error)
{
    const bool relative = path && benchmark->folder && !g_path_is_absolute(path);
    g_autofree char *full = relative ? g_build_filename(benchmark->folder, path, NULL) : NULL;
    const struct claim needed = {role, full ? full : path};

    return !path || !g_file_test(needed.path, G_FILE_TEST_EXISTS) ||
           check_against(claims, &needed, error);
}

static bool check_images(const struct claim *claims, const struct benchmark *benchmark,
                         GError **error)
{
    const GPtrArray *images = benchmark->options.measure.images;

    for (guint i = 0; images && i < images->len; i++) {
        const char *const text = images->pdata[i];
        const char *const address = strrchr(text, '@');
        g_autofree char *placed = address ? g_strndup(text, address - text) : NULL;

        if (!check_needed(claims, benchmark, "an --image", text, error) ||
            !check_needed(claims, benchmark, "an --image", placed, error))
            return false;
    }
    return true;
}

/* A PROGRAM sees none of the host's files, but any word of a COMMAND may be one. */
static bool check_command(const struct claim *claims, const struct benchmark *benchmark,
                          GError **error)
{
    if (!benchmark->command)
        return true;
    if (!benchmark->options.measure.outside.vm)
        return check_needed(claims, benchmark, "the program", benchmark->command[0], error);
    for (char **word = benchmark->command; *word; word++) {
        if (!check_needed(claims, benchmark, "a file of the command", *word, error))
            return false;
    }
    return true;
}

bool claims_check_benchmark(const struct claim *claims, const struct benchmark *benchmark,
                            GError **error)
{
    const struct measure_options *options = &benchmark->options.measure;
    const struct machine_options *machine = &options->target.machine;

    return check_command(claims, benchmark, error) && check_images(claims, benchmark, error) &&
           check_needed(claims, benchmark, "the standard input", benchmark->options.input, error) &&
           check_needed(claims, benchmark, "the --input", options->outside.input, error) &&
           check_needed(claims, benchmark, "the --cpu-model", machine->cpu_model, error) &&
           check_needed(claims, benchmark, "the --qemu", machine->qemu, error);
}
