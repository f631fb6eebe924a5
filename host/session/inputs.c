/* Lists those files. A PROGRAM and the images need no listing: the guard knows them by content. */
#include "host/session/inputs.h"

#include <string.h>

#include "host/link/link.h"
#include "host/output/guard.h"
#include "host/vpmu/launch.h"

struct inputs {
    GPtrArray *paths;
    const char *folder;
};

static char *path_in(const struct inputs *inputs, const char *path)
{
    return inputs->folder && !g_path_is_absolute(path)
               ? g_build_filename(inputs->folder, path, nullptr)
               : g_strdup(path);
}

static void add(const struct inputs *inputs, const char *path)
{
    if (path)
        g_ptr_array_add(inputs->paths, path_in(inputs, path));
}

/* A shipped model wins over a file of its name. */
static const char *model_file(const char *model)
{
    g_auto(GStrv) shipped = vpmu_list_models();

    return model && !g_strv_contains((const char *const *)shipped, model) ? model : nullptr;
}

/* Whether what follows it is a log, or no file at all. */
static bool leads_to_no_input(const char *piece)
{
    static const char *const leads[] = {"-D",  "-name", "-append", "-display", "-serial",
                                        "tee", "path",  "logfile", nullptr};

    return g_str_has_suffix(piece, ">") || g_strv_contains(leads, piece);
}

/*
 * Scripts, disks and firmware, also as in `-drive file=disk,format=raw` or in a line for `sh -c`.
 * Before QEMU's own arguments a bare word, as in `make run`, is not taken for a file.
 */
static void add_command(const struct inputs *inputs, char **command)
{
    g_autofree char *line = g_strjoinv(" ", command);
    g_auto(GStrv) pieces = g_strsplit_set(line, " ,=;'\"", -1);
    const char *before = "";
    bool in_qemu = false;

    for (char **word = command; *word; word++) {
        if (strchr(*word, ' '))
            add(inputs, *word);
    }
    for (char **piece = pieces; *piece; piece++) {
        g_autofree char *path = path_in(inputs, *piece);

        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && (in_qemu || strpbrk(*piece, "./")) &&
            !leads_to_no_input(before))
            add(inputs, *piece);
        before = **piece ? *piece : before;
        in_qemu |= strstr(*piece, "qemu-system") != nullptr;
    }
}

bool measure_spares_inputs_in(const char *folder, const char *standard_input,
                              const struct measure_options *options, char **command,
                              const char *output, GError **error)
{
    const struct target_options *target = &options->target;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    const struct inputs inputs = {paths, folder};

    add(&inputs, standard_input);
    add(&inputs, target->link ? link_file(target->link) : nullptr);
    add(&inputs, model_file(target->machine.cpu_model));
    add(&inputs, target->machine.qemu);
    add(&inputs, options->outside.input);
    add(&inputs, options->outside.control);
    if (options->outside.vm && command)
        add_command(&inputs, command);
    g_ptr_array_add(paths, nullptr);
    return output_spares(output, (const char *const *)paths->pdata, error);
}

bool measure_spares_inputs(const struct measure_options *options, char **command,
                           const char *output, GError **error)
{
    return measure_spares_inputs_in(nullptr, nullptr, options, command, output, error);
}
