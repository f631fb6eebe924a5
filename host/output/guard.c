/* Compares an output with the inputs, by file and not by name. */
#include "host/output/guard.h"

#include <sys/stat.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/symbols/object.h"

bool output_can_be_destroyed(const char *path)
{
    struct stat status;

    return !g_str_equal(path, "-") && (stat(path, &status) != 0 || S_ISREG(status.st_mode));
}

static bool is_image(const char *path)
{
    struct object *const object = object_open(path, nullptr);
    const bool opened = object != nullptr;

    if (opened)
        object_close(object);
    return opened;
}

static bool is_among(const char *path, const char *const *others)
{
    for (; *others; others++) {
        if (path_is_same(path, *others))
            return true;
    }
    return false;
}

bool output_spares(const char *output, const char *const *inputs, GError **error)
{
    if (!output || !output_can_be_destroyed(output))
        return true;
    if (is_among(output, inputs) || path_is_same(output, "/proc/self/fd/0"))
        return refuse(error, "%s is being read, and would be overwritten (write to another file)",
                      output);
    return !is_image(output) ||
           refuse(error,
                  "%s is a program or its symbols, and would be overwritten (write to another "
                  "file)",
                  output);
}
