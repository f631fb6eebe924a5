/* Reads QEMU's options as QEMU does, so that a value is never taken for one. */
#include "host/machine/qemu_line.h"

#define IS_ONE_OF(text, ...) g_strv_contains((const char *const[]){__VA_ARGS__, nullptr}, text)

/* It ends at a comma that is not doubled. */
#define PROPERTY "(?:[^,]|,,)+"
#define HOST_PROPERTY "^(?:accel|kernel[-_]irqchip)="

struct option {
    const char *name; /* without its dashes; "" for a word that is no option */
    const char *value;
    unsigned words;
};

static bool stands_alone(const char *name)
{
    return IS_ONE_OF(name, "", "h", "help", "version", "S", "s", "alt-grab", "async-teardown",
                     "audio-help", "ctrl-grab", "curses", "daemonize", "enable-kvm",
                     "enable-sync-profile", "full-screen", "jitdump", "mem-prealloc", "no-acpi",
                     "no-fd-bootchk", "no-hpet", "no-reboot", "no-shutdown", "no-user-config",
                     "nodefaults", "nographic", "old-param", "only-migratable", "perfmap",
                     "portrait", "preconfig", "sdl", "semihosting", "singlestep", "snapshot", "usb",
                     "win2k-hack", "xen-attach", "xen-domid-restrict");
}

static struct option option_at(const char *const *argv)
{
    const char *name = argv[0][0] == '-' ? argv[0] + strspn(argv[0], "-") : "";

    if (stands_alone(name) || !argv[1])
        return (struct option){name, nullptr, 1};
    return (struct option){name, argv[1], 2};
}

static bool is_query(struct option option)
{
    if (!option.value)
        return IS_ONE_OF(option.name, "h", "help", "version", "audio-help");
    /* These take a name or free text, which may well be "help". */
    if (IS_ONE_OF(option.name, "append", "kernel", "initrd", "bios", "cdrom", "hda", "fda"))
        return false;
    return g_regex_match_simple("(^|,)(help|\\?)$", option.value, G_REGEX_RAW, 0);
}

static bool lets_others_connect(struct option option)
{
    return option.value && !g_str_equal(option.name, "append") &&
           g_regex_match_simple("hostfwd=|,server\\b|^(tap|bridge|pty)\\b", option.value,
                                G_REGEX_RAW, 0);
}

static void keep(struct qemu_line *line, const char *word)
{
    g_ptr_array_add(line->kept, g_strdup(word));
}

static void replace(struct qemu_line *line, const char *option, const char *value)
{
    g_string_append_printf(line->replaced, "%s%s%s", line->replaced->len ? ", " : "", option,
                           value);
}

static void take_machine(struct qemu_line *line, const char *value)
{
    g_autoptr(GRegex) properties = g_regex_new(PROPERTY, G_REGEX_RAW, 0, nullptr);
    g_autoptr(GString) rest = g_string_new(nullptr);
    g_autoptr(GMatchInfo) match = nullptr;

    for (bool found = g_regex_match(properties, value, 0, &match); found;
         found = g_match_info_next(match, nullptr)) {
        g_autofree char *property = g_match_info_fetch(match, 0);

        if (!g_regex_match_simple(HOST_PROPERTY, property, G_REGEX_RAW, 0))
            g_string_append_printf(rest, "%s%s", rest->len ? "," : "", property);
        else if (g_str_has_prefix(property, "accel=") && strstr(property, "kvm"))
            replace(line, "accel=", "kvm");
    }
    if (rest->len) {
        keep(line, "-machine");
        keep(line, rest->str);
    }
}

static void take_cpu(struct qemu_line *line, const char *value)
{
    g_clear_pointer(&line->cpu, g_free);
    if (g_str_equal(value, "host") || g_str_has_prefix(value, "host,"))
        replace(line, "-cpu ", value);
    else
        line->cpu = g_strdup(value);
}

static void take_icount(struct qemu_line *line, const char *value)
{
    g_auto(GStrv) properties = g_strsplit(value, ",", 0);

    for (char **property = properties; *property; property++) {
        const char *shift =
            *property + (g_str_has_prefix(*property, "shift=") ? strlen("shift=") : 0);

        if (!strchr(shift, '=')) {
            g_free(line->shift);
            line->shift = g_strdup(shift);
        }
        if (g_str_has_prefix(*property, "rr=") && !g_str_equal(*property, "rr=off"))
            replace(line, "", *property);
        line->paced |= IS_ONE_OF(shift, "auto", "sleep=on", "align=on");
    }
}

/* Returns false for an option that stays as it is. */
static bool take(struct qemu_line *line, struct option option)
{
    if (g_str_equal(option.name, "enable-kvm"))
        replace(line, "-", option.name);
    else if (!option.value)
        return false;
    else if (IS_ONE_OF(option.name, "machine", "M"))
        take_machine(line, option.value);
    else if (g_str_equal(option.name, "cpu"))
        take_cpu(line, option.value);
    else if (g_str_equal(option.name, "icount"))
        take_icount(line, option.value);
    else if (g_str_equal(option.name, "accel") && !strstr(option.value, "tcg"))
        replace(line, "-accel ", option.value);
    else
        return g_str_equal(option.name, "accel");
    return true;
}

void qemu_line_parse(struct qemu_line *line, const char *const *argv)
{
    *line = (struct qemu_line){
        .kept = g_ptr_array_new_null_terminated(1, g_free, true),
        .replaced = g_string_new(nullptr),
        .cpu = g_strdup(g_str_has_suffix(argv[0], "i386") ? "qemu32" : "qemu64"), /* QEMU's own */
    };
    for (argv++; *argv;) {
        const struct option option = option_at(argv);
        const bool taken = take(line, option);

        line->query |= is_query(option);
        line->paced |= lets_others_connect(option);
        for (unsigned i = 0; i < option.words && !taken; i++)
            keep(line, argv[i]);
        argv += option.words;
    }
}

void qemu_line_clear(struct qemu_line *line)
{
    g_ptr_array_unref(line->kept);
    g_string_free(line->replaced, true);
    g_free(line->cpu);
    g_free(line->shift);
}

const char **qemu_line_values(const struct qemu_line *line, const char *option)
{
    GPtrArray *values = g_ptr_array_new();

    for (unsigned i = 0; i < line->kept->len;) {
        const struct option found = option_at((const char *const *)line->kept->pdata + i);

        if (found.value && g_str_equal(found.name, option))
            g_ptr_array_add(values, (char *)found.value);
        i += found.words;
    }
    g_ptr_array_add(values, nullptr);
    return (const char **)g_ptr_array_free(values, false);
}
