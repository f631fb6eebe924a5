/* Lists those files. A PROGRAM and the images need no listing: the guard knows them by content. */
#include "host/session/inputs.h"

#include <string.h>

#include "host/link/link.h"
#include "host/output/guard.h"
#include "host/vpmu/launch.h"

static void add(GPtrArray *inputs, const char *path)
{
    if (path)
        g_ptr_array_add(inputs, g_strdup(path));
}

/* A shipped model wins over a file of its name. */
static const char *model_file(const char *model)
{
    g_auto(GStrv) shipped = vpmu_list_models();

    return model && !g_strv_contains((const char *const *)shipped, model) ? model : NULL;
}

/*
 * Scripts, disks and firmware, also as in `-drive file=disk,format=raw` or in a line for `sh -c`.
 * Before QEMU's own arguments a bare word, as in `make run`, is not taken for a file.
 */
static void add_command(GPtrArray *inputs, char **command)
{
    g_autofree char *line = g_strjoinv(" ", command);
    g_auto(GStrv) pieces = g_strsplit_set(line, " ,=;'\"", -1);
    bool in_qemu = false;

    for (char **word = command; *word; word++) {
        if (strchr(*word, ' '))
            add(inputs, *word);
    }
    for (char **piece = pieces; *piece; piece++) {
        if (g_file_test(*piece, G_FILE_TEST_IS_REGULAR) && (in_qemu || strpbrk(*piece, "./")))
            add(inputs, *piece);
        in_qemu |= strstr(*piece, "qemu-system") != NULL;
    }
}

bool measure_spares_inputs(const struct measure_options *options, char **command,
                           const char *output, GError **error)
{
    const struct target_options *target = &options->target;
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);

    add(inputs, target->link ? link_file(target->link) : NULL);
    add(inputs, model_file(target->machine.cpu_model));
    add(inputs, target->machine.qemu);
    add(inputs, options->outside.input);
    add(inputs, options->outside.control);
    if (options->outside.vm && command)
        add_command(inputs, command);
    g_ptr_array_add(inputs, NULL);
    return output_spares(output, (const char *const *)inputs->pdata, error);
}
