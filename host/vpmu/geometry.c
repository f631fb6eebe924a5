/* The keys of a model's geometry, with their defaults and limits. */
#include "host/vpmu/geometry.h"

#include "host/base/error.h"
#include "host/base/text.h"

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    MAX_WAYS = 256,
    MAX_LATENCY = 10000,
    MAX_ENTRIES = 64 * KIB,
};

#define AT(member) offsetof(struct vpmu_geometry, member)

static const struct key {
    const char *name;
    size_t offset;
    uint32_t initial, minimum, maximum;
    bool power_of_two;
} keys[] = {
    {"l1i.size", AT(l1i.size), 32 * KIB, VPMU_LINE_SIZE, 16 * MIB, false},
    {"l1i.ways", AT(l1i.ways), 8, 1, MAX_WAYS, false},
    {"l1d.size", AT(l1d.size), 32 * KIB, VPMU_LINE_SIZE, 16 * MIB, false},
    {"l1d.ways", AT(l1d.ways), 8, 1, MAX_WAYS, false},
    {"l2.size", AT(l2.size), 512 * KIB, 0, 256 * MIB, false},
    {"l2.ways", AT(l2.ways), 8, 1, MAX_WAYS, false},
    {"l2.latency", AT(l2.latency), 10, 0, MAX_LATENCY, false},
    {"l3.size", AT(l3.size), 8 * MIB, 0, 1024 * MIB, false},
    {"l3.ways", AT(l3.ways), 16, 1, MAX_WAYS, false},
    {"l3.latency", AT(l3.latency), 40, 0, MAX_LATENCY, false},
    {"memory.latency", AT(memory_latency), 250, 0, MAX_LATENCY, false},
    {"physical", AT(physical), 1, 0, 1, false},
    {"itlb.size", AT(itlb.size), 64, 1, MAX_ENTRIES, false},
    {"itlb.ways", AT(itlb.ways), 8, 1, MAX_WAYS, false},
    {"dtlb.size", AT(dtlb.size), 64, 1, MAX_ENTRIES, false},
    {"dtlb.ways", AT(dtlb.ways), 8, 1, MAX_WAYS, false},
    {"l2-itlb.size", AT(l2_itlb.size), 512, 0, MAX_ENTRIES, false},
    {"l2-itlb.ways", AT(l2_itlb.ways), 8, 1, MAX_WAYS, false},
    {"l2-itlb.latency", AT(l2_itlb.latency), 7, 0, MAX_LATENCY, false},
    {"l2-dtlb.size", AT(l2_dtlb.size), 1024, 0, MAX_ENTRIES, false},
    {"l2-dtlb.ways", AT(l2_dtlb.ways), 8, 1, MAX_WAYS, false},
    {"l2-dtlb.latency", AT(l2_dtlb.latency), 7, 0, MAX_LATENCY, false},
    {"walk.latency", AT(walk_latency), 30, 0, MAX_LATENCY, false},
    {"branch.counters", AT(branch_counters), 16 * KIB, 1, 16 * MIB, true},
    {"branch.history", AT(branch_history), 12, 0, 24, false},
    {"branch.targets", AT(branch_targets), KIB, 1, MAX_ENTRIES, true},
    {"branch.returns", AT(return_stack), 16, 1, MAX_ENTRIES, true},
    {"branch.latency", AT(mispredict_latency), 15, 0, MAX_LATENCY, false},
};

static uint32_t *member_of(struct vpmu_geometry *geometry, const struct key *key)
{
    return G_STRUCT_MEMBER_P(geometry, key->offset);
}

static bool is_power_of_two(uint64_t number)
{
    return __builtin_popcountll(number) == 1;
}

void vpmu_geometry_init(struct vpmu_geometry *geometry)
{
    *geometry = (struct vpmu_geometry){};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        *member_of(geometry, &keys[i]) = keys[i].initial;
}

static bool set_key(struct vpmu_geometry *geometry, const struct key *key, const char *value,
                    GError **error)
{
    char *end;
    const uint64_t digits = g_ascii_strtoull(value, &end, 10);
    const char suffix = g_ascii_toupper(*end);
    const unsigned unit = suffix == 'K' ? KIB : suffix == 'M' ? MIB : 1;
    const uint64_t number = MIN(digits, UINT32_MAX) * unit;

    if (!g_ascii_isdigit(*value) || end[unit > 1] || number < key->minimum ||
        number > key->maximum || (key->power_of_two && !is_power_of_two(number)))
        return refuse(error, "%s cannot be '%s': give a %s from %u to %u", key->name, value,
                      key->power_of_two ? "power of two" : "number", key->minimum, key->maximum);
    *member_of(geometry, key) = number;
    return true;
}

bool vpmu_geometry_set(struct vpmu_geometry *geometry, const char *key, const char *value,
                       GError **error)
{
    struct nearest nearest = {.word = key};

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (g_str_equal(keys[i].name, key))
            return set_key(geometry, &keys[i], value, error);
        nearest_offer(&nearest, keys[i].name);
    }
    if (nearest.best)
        return refuse(error, "the geometry has no key '%s' (did you mean %s?)", key, nearest.best);
    return refuse(error, "the geometry has no key '%s' (docs/virtual-pmu.md lists them)", key);
}

void vpmu_geometry_write(const struct vpmu_geometry *geometry, GString *text)
{
    g_string_append(text, "\n[geometry]\n");
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const uint32_t value = G_STRUCT_MEMBER(uint32_t, geometry, keys[i].offset);
        const bool round = value != 0 && value % KIB == 0;

        g_string_append_printf(text, "%s=%u%s\n", keys[i].name, round ? value / KIB : value,
                               round ? "K" : "");
    }
}

static bool check_level(const char *name, const struct vpmu_level *level, unsigned entry_size,
                        GError **error)
{
    const uint32_t set_size = level->ways * entry_size;

    if (level->size == 0 ||
        (level->size % set_size == 0 && is_power_of_two(level->size / set_size)))
        return true;
    return refuse(error, "%s.size is %u, but with %s.ways=%u it must be %u times a power of two",
                  name, level->size, name, level->ways, set_size);
}

bool vpmu_geometry_check(const struct vpmu_geometry *geometry, GError **error)
{
    return check_level("l1i", &geometry->l1i, VPMU_LINE_SIZE, error) &&
           check_level("l1d", &geometry->l1d, VPMU_LINE_SIZE, error) &&
           check_level("l2", &geometry->l2, VPMU_LINE_SIZE, error) &&
           check_level("l3", &geometry->l3, VPMU_LINE_SIZE, error) &&
           check_level("itlb", &geometry->itlb, 1, error) &&
           check_level("dtlb", &geometry->dtlb, 1, error) &&
           check_level("l2-itlb", &geometry->l2_itlb, 1, error) &&
           check_level("l2-dtlb", &geometry->l2_dtlb, 1, error);
}
