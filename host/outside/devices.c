/* Reads the values of QEMU's options. */
#include "host/outside/devices.h"

/* A pattern for one of the properties in a value. */
#define PROPERTY(pattern) "(^|,)" pattern "(,|$)"

/* In a value, a comma separates unless it is doubled. */
static GPtrArray *split_value(const char *value)
{
    GPtrArray *parts = g_ptr_array_new_with_free_func(g_free);
    GString *part = g_string_new(nullptr);

    for (const char *at = value;; at++) {
        if (at[0] == ',' && at[1] == ',') {
            g_string_append_c(part, *at++);
        } else if (*at && *at != ',') {
            g_string_append_c(part, *at);
        } else {
            g_ptr_array_add(parts, g_string_free(part, false));
            if (!*at)
                return parts;
            part = g_string_new(nullptr);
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

    for (const char *const *option = (const char *[]){"kernel", "initrd", "device", nullptr};
         *option; option++) {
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

/* A value may be JSON, which is first spelt as KEY=VALUE,... */
static bool matches(const char *pattern, const char *value)
{
    g_autoptr(GString) plain = g_string_new(nullptr);
    const bool json = value[0] == '{';

    for (const char *at = value; *at; at++) {
        if (!json || !(strchr("{}\"'", *at) || g_ascii_isspace(*at)))
            g_string_append_c(plain, json && *at == ':' ? '=' : *at);
    }
    return g_regex_match_simple(pattern, plain->str, G_REGEX_RAW, 0);
}

bool devices_can_be_steadied(const struct qemu_line *line)
{
    /* With these, any disk may be served by another thread. A file of options may hold them. */
    static const char threaded[] = "(^|,)(qom-type=)?iothread(,|$)|"
                                   "(^|[,.])ioeventfd(=(on|yes|true|y))?(,|$)|"
                                   "^--?readconfig$";

    for (guint i = 0; i < line->kept->len; i++) {
        if (matches(threaded, line->kept->pdata[i]))
            return false;
    }
    return true;
}

/* Options that may add something that follows the host's pace. Patterns are for their values. */
static const struct paced_option {
    const char *name;
    const char *paced;  /* nullptr for any value */
    const char *steady; /* of those, the disks that the plugin can steady; nullptr for none */
} paced_options[] = {
    /* QEMU waits for flash and floppies by itself; a drive with no bus is some -device's. */
    {"drive", "^(?!.*" PROPERTY("if=(none|pflash|floppy)") ")",
     "^(?!.*" PROPERTY("if=(?!ide|virtio).*") ")"},
    {"device", PROPERTY("drive=.*"), "(^|driver=)(ide-(hd|cd)|virtio-blk(-pci[^,]*)?)(,|$)"},
    {"hda", nullptr, ""},
    {"hdb", nullptr, ""},
    {"hdc", nullptr, ""},
    {"hdd", nullptr, ""},
    {"cdrom", nullptr, ""},
    {"readconfig"},
    {"sd"},
    {"fsdev"},
    {"virtfs"},
    {"netdev"},
    {"nic", "^(?!none$)"},
    {"net", "^(?!none$)"},
};

char *devices_unrepeatable(const struct qemu_line *line)
{
    const bool steadied = devices_can_be_steadied(line);
    g_autoptr(GString) found = g_string_new(nullptr);

    for (size_t i = 0; i < G_N_ELEMENTS(paced_options); i++) {
        const struct paced_option *option = &paced_options[i];
        g_autofree const char **values = qemu_line_values(line, option->name);

        for (const char **value = values; *value; value++) {
            if ((!option->paced || matches(option->paced, *value)) &&
                !(steadied && option->steady && matches(option->steady, *value)))
                g_string_append_printf(found, "%s-%s %s", found->len ? " and " : "", option->name,
                                       *value);
        }
    }
    return found->len ? g_strdup(found->str) : nullptr;
}
