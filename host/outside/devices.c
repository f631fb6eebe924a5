/* Reads the values of QEMU's options. */
#include "host/outside/devices.h"

/* In a value, a comma separates unless it is doubled. */
static GPtrArray *split_value(const char *value)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
    GString *part = g_string_new(NULL);

    for (const char *at = value;; at++) {
        if (at[0] == ',' && at[1] == ',') {
            g_string_append_c(part, *at++);
        } else if (*at && *at != ',') {
            g_string_append_c(part, *at);
        } else {
            g_ptr_array_add(parts, g_string_free(part, false));
            if (!*at)
                return parts;
            part = g_string_new(NULL);
        }
    }
}

static void add_parts(GPtrArray *files, const char *option, const char *value, const char *folder)
{
    g_autoptr(GPtrArray) parts = split_value(value);
    const bool device = g_str_equal(option, "device");

    if (device && !g_str_has_suffix(parts->pdata[0], "loader"))
        return;
    for (guint i = 0; i < parts->len; i++) {
        char *part = parts->pdata[i];

        /* A Multiboot module's arguments follow its file. */
        if (!device)
            part[strcspn(part, " ")] = '\0';
        if (!device || g_str_has_prefix(part, "file="))
            g_ptr_array_add(files,
                            g_canonicalize_filename(part + device * strlen("file="), folder));
    }
}

GPtrArray *devices_loaded_files(const struct qemu_line *line, const char *folder)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);

    for (const char *const *option = (const char *[]){"kernel", "initrd", "device", NULL}; *option;
         option++) {
        g_autofree const char **values = qemu_line_values(line, *option);

        for (const char **value = values; *value; value++) {
            if (g_str_equal(*option, "kernel"))
                g_ptr_array_add(files, g_canonicalize_filename(*value, folder));
            else
                add_parts(files, *option, *value, folder);
        }
    }
    return files;
}

char *devices_unrepeatable(const struct qemu_line *line)
{
    static const char *const options[] = {"drive", "blockdev", "hda",    "hdb", "hdc",
                                          "hdd",   "cdrom",    "fda",    "fdb", "sd",
                                          "fsdev", "virtfs",   "netdev", "nic", "net"};
    g_autoptr(GString) found = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        g_autofree const char **values = qemu_line_values(line, options[i]);

        for (const char **value = values; *value; value++) {
            /* Flash is read into memory as the machine is built. */
            if (!g_str_equal(*value, "none") && !strstr(*value, "if=pflash"))
                g_string_append_printf(found, "%s-%s %s", found->len ? " and " : "", options[i],
                                       *value);
        }
    }
    return found->len ? g_strdup(found->str) : NULL;
}
