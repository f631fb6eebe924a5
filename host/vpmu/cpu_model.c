/* Reads a CPU model's file. */
#include "host/vpmu/cpu_model.h"

#include <glib/gstdio.h>

#include "hal/x86/registers.h"
#include "host/base/error.h"
#include "host/base/text.h"
#include "host/vpmu/cpuid_dump.h"

#define HEX "([[:xdigit:]]{1,8})"
#define LEAF_PATTERN "^" HEX "(?:\\." HEX ")?=" HEX "\\s+" HEX "\\s+" HEX "\\s+" HEX "$"

enum {
    MIN_COUNTER_BITS = 32,
    MAX_COUNTER_BITS = 56,
    MAX_FILE_SIZE = 16 << 20,
};

struct vpmu_leaf vpmu_cpu_model_leaf(const struct vpmu_cpu_model *model, uint32_t leaf,
                                     uint32_t subleaf)
{
    for (unsigned i = 0; i < model->leaves->len; i++) {
        const struct vpmu_leaf *given = &g_array_index(model->leaves, struct vpmu_leaf, i);

        if (given->leaf == leaf && given->subleaf == subleaf)
            return *given;
    }
    return (struct vpmu_leaf){};
}

static uint32_t hex_group(const GMatchInfo *match, int group)
{
    g_autofree char *digits = g_match_info_fetch(match, group);

    return g_ascii_strtoull(digits, nullptr, 16);
}

static bool add_leaf(struct vpmu_cpu_model *model, const char *key, const char *value,
                     GError **error)
{
    g_autoptr(GRegex) pattern = g_regex_new(LEAF_PATTERN, G_REGEX_RAW, 0, nullptr);
    g_autofree char *line = g_strconcat(key, "=", value, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;

    if (!g_regex_match(pattern, line, 0, &match))
        return refuse(error, "'%s' is not LEAF[.SUBLEAF]=EAX EBX ECX EDX, in hexadecimal", line);

    const struct vpmu_leaf leaf = {hex_group(match, 1), hex_group(match, 2), hex_group(match, 3),
                                   hex_group(match, 4), hex_group(match, 5), hex_group(match, 6)};

    g_array_append_val(model->leaves, leaf);
    return true;
}

static bool read_key(struct vpmu_cpu_model *model, const char *group, const char *key,
                     const char *value, GError **error)
{
    if (g_str_equal(group, "cpuid"))
        return add_leaf(model, key, value, error);
    if (g_str_equal(group, "geometry"))
        return vpmu_geometry_set(&model->geometry, key, value, error);
    if (!g_str_equal(group, "cpu") || !g_str_equal(key, "description"))
        return refuse(error, "'%s' in [%s] means nothing (docs/virtual-pmu.md has the format)", key,
                      group);
    g_free(model->description);
    model->description = text_printable(value, -1);
    return true;
}

static bool read_groups(struct vpmu_cpu_model *model, GKeyFile *file, GError **error)
{
    g_auto(GStrv) groups = g_key_file_get_groups(file, nullptr);

    for (char **group = groups; *group; group++) {
        g_auto(GStrv) keys = g_key_file_get_keys(file, *group, nullptr, nullptr);

        for (char **key = keys; *key; key++) {
            g_autofree char *value = g_key_file_get_value(file, *group, *key, nullptr);

            if (!read_key(model, *group, *key, value, error))
                return false;
        }
    }
    return true;
}

static void answer_cpuid(const void *model, uint32_t leaf, struct bp_cpuid *answer)
{
    const struct vpmu_leaf given = vpmu_cpu_model_leaf(model, leaf, 0);

    *answer = (struct bp_cpuid){given.eax, given.ebx, given.ecx, given.edx};
}

static bool has_usable_width(unsigned counters, unsigned bits)
{
    return counters == 0 || (bits >= MIN_COUNTER_BITS && bits <= MAX_COUNTER_BITS);
}

static bool read_caps(struct vpmu_cpu_model *model, GError **error)
{
    struct bp_x86_caps *caps = &model->caps;

    bp_x86_read_caps(caps, answer_cpuid, model);
    if (caps->vendor == BP_X86_OTHER || caps->family == 0)
        return refuse(error, "[cpuid] needs leaves 0 and 1 of an AMD, Hygon or Intel CPU");
    if (!has_usable_width(caps->counters, caps->counter_bits) ||
        !has_usable_width(caps->fixed_counters, caps->fixed_bits))
        return refuse(error, "leaf %x must give counters a width of %d to %d bits",
                      BP_CPUID_INTEL_PERFMON, MIN_COUNTER_BITS, MAX_COUNTER_BITS);
    return true;
}

static bool apply_overrides(struct vpmu_geometry *geometry, const char *const *overrides,
                            GError **error)
{
    for (; overrides && *overrides; overrides++) {
        g_auto(GStrv) parts = g_strsplit(*overrides, "=", 2);

        if (g_strv_length(parts) != 2)
            return refuse(error, "'%s' is not KEY=VALUE, such as l1d.size=64K", *overrides);
        if (!vpmu_geometry_set(geometry, g_strstrip(parts[0]), g_strstrip(parts[1]), error))
            return false;
    }
    return vpmu_geometry_check(geometry, error);
}

static struct vpmu_cpu_model *new_model(const char *path)
{
    struct vpmu_cpu_model *model = g_new0(struct vpmu_cpu_model, 1);

    model->path = g_canonicalize_filename(path, nullptr);
    model->name = g_path_get_basename(path);
    if (g_str_has_suffix(model->name, VPMU_MODEL_SUFFIX))
        *strrchr(model->name, '.') = '\0';
    model->description = g_strdup("");
    model->leaves = g_array_new(false, false, sizeof(struct vpmu_leaf));
    vpmu_geometry_init(&model->geometry);
    return model;
}

/* A CPUID dump becomes a model's file first. */
static GKeyFile *load_model_or_dump(const char *path, GError **error)
{
    g_autofree char *text = nullptr;
    GStatBuf status;

    if (g_stat(path, &status) == 0 &&
        (!S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE)) {
        (void)refuse(error, "%s is no CPU model: give a plain file of at most 16 MiB", path);
        return nullptr;
    }
    if (!g_file_get_contents(path, &text, nullptr, error))
        return nullptr;

    g_autoptr(GArray) leaves = vpmu_dump_parse(text);

    if (leaves->len == 0) {
        GKeyFile *keys = text_load_key_file(path, error);

        g_prefix_error(error, "neither a CPU model nor a CPUID dump: ");
        return keys;
    }
    if (!vpmu_dump_is_whole(leaves)) {
        (void)refuse(error, "CPU model %s: the dump is cut short (save all of `cpuid -r -1`)",
                     path);
        return nullptr;
    }

    g_autofree char *model = vpmu_dump_to_model(leaves, nullptr);
    g_autoptr(GKeyFile) file = g_key_file_new();

    return g_key_file_load_from_data(file, model, -1, G_KEY_FILE_NONE, error)
               ? g_steal_pointer(&file)
               : nullptr;
}

struct vpmu_cpu_model *vpmu_cpu_model_read(const char *path, const char *const *overrides,
                                           GError **error)
{
    g_autoptr(GKeyFile) file = load_model_or_dump(path, error);
    g_autoptr(VpmuCpuModel) model = new_model(path);

    if (!file)
        return nullptr;
    if (!read_groups(model, file, error) || !read_caps(model, error) ||
        !apply_overrides(&model->geometry, overrides, error)) {
        g_prefix_error(error, "CPU model %s: ", model->name);
        return nullptr;
    }
    return g_steal_pointer(&model);
}

void vpmu_cpu_model_free(struct vpmu_cpu_model *model)
{
    if (!model)
        return;
    g_free(model->name);
    g_free(model->path);
    g_free(model->description);
    g_array_unref(model->leaves);
    g_free(model);
}
