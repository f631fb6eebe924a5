/* bareperf cc: runs gcc against the reference kernel's sysroot. */
#include <errno.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/base/paths.h"
#include "host/cli/command.h"

static int run(void *, const struct operands *operands, GError **error)
{
    g_autofree char *sysroot = path_in_library("sysroot");
    g_autofree char *specs = g_build_filename(sysroot, "usr", "lib", "bareperf.specs", nullptr);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);

    if (!operands->rest[0])
        return refuse(error, "cc: no source files (try: bareperf cc -O2 -g a.c -o a)");
    if (access(specs, R_OK) != 0)
        return refuse(error, "cannot read %s: %s (run make, or install bareperf again)", specs,
                      g_strerror(errno));

    g_ptr_array_add(words, g_strdup("gcc"));
    g_ptr_array_add(words, g_strconcat("--sysroot=", sysroot, nullptr));
    g_ptr_array_add(words, g_strconcat("-specs=", specs, nullptr));
    for (char **word = operands->rest; *word; word++)
        g_ptr_array_add(words, g_strdup(*word));
    g_ptr_array_add(words, nullptr);
    execvp("gcc", (char **)words->pdata);
    return refuse(error, "cannot run gcc: %s (install the package gcc)", g_strerror(errno));
}

const struct command cc_command = {
    .name = "cc",
    .summary = "compile a program for the reference kernel",
    .usage = "[GCC OPTION...] FILE...",
    .description =
        "Runs gcc, set up for the reference kernel: programs are static, link against newlib and "
        "its libm, and have frame pointers, unwind tables and a build id. Every argument goes to "
        "gcc.\n\n"
        "Programs may fork, exec and use POSIX threads. <bareperf.h> lets them read counters, mark "
        "regions and add payloads to a recording. The macro __bareperf__ is defined.",
    .operands = OPERANDS_RAW,
    .run = run,
};
