/* Reads CPUID dumps, and writes CPU models. */
#include "host/vpmu/cpuid_dump.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "hal/x86/registers.h"
#include "host/base/text.h"

enum {
    KIB = 1024,
    MAX_LEAVES = 1024,
    MAX_CACHES = 8,
    MAX_WAYS = 128,
    INSTRUCTION_CACHE = 2,
    L3_UNIT = 512 * KIB,
};

enum cache_level {
    L1I,
    L1D,
    L2,
    L3,
    LEVELS
};

struct cache {
    uint64_t size;
    uint32_t ways;
};

static bool parse_cpuid_tool(const char *line, struct vpmu_leaf *leaf)
{
    return sscanf(line, " 0x%8x 0x%8x: eax=0x%8x ebx=0x%8x ecx=0x%8x edx=0x%8x", &leaf->leaf,
                  &leaf->subleaf, &leaf->eax, &leaf->ebx, &leaf->ecx, &leaf->edx) == 6;
}

/* Older versions do not number subleaves, so `leaf` comes in as the line before. */
static bool parse_aida(const char *line, struct vpmu_leaf *leaf)
{
    struct vpmu_leaf read = {};
    const int fields =
        sscanf(line, " CPUID %8x%*[: \t]%8x%*[- ]%8x%*[- ]%8x%*[- ]%8x [SL %8x", &read.leaf,
               &read.eax, &read.ebx, &read.ecx, &read.edx, &read.subleaf);

    if (fields == 5 && read.leaf != 0 && read.leaf == leaf->leaf)
        read.subleaf = leaf->subleaf + 1;
    if (fields >= 5)
        *leaf = read;
    return fields >= 5;
}

static bool parse_libcpuid(const char *line, struct vpmu_leaf *leaf)
{
    static const struct {
        const char *name;
        uint32_t leaf;
        bool indexes_subleaves;
    } arrays[] = {
        {"basic_cpuid", BP_CPUID_VENDOR, false},
        {"ext_cpuid", BP_CPUID_EXTENDED, false},
        {"intel_fn4", BP_CPUID_INTEL_CACHES, true},
        {"amd_fn8000001dh", BP_CPUID_AMD_CACHES, true},
    };
    char name[32];
    uint32_t index;

    if (sscanf(line, " %31[^[][%4u]=%8x %8x %8x %8x", name, &index, &leaf->eax, &leaf->ebx,
               &leaf->ecx, &leaf->edx) != 6)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++) {
        if (g_str_equal(name, arrays[i].name)) {
            leaf->leaf = arrays[i].leaf + (arrays[i].indexes_subleaves ? 0 : index);
            leaf->subleaf = arrays[i].indexes_subleaves ? index : 0;
            return true;
        }
    }
    return false;
}

GArray *vpmu_dump_parse(const char *text)
{
    GArray *leaves = g_array_new(false, false, sizeof(struct vpmu_leaf));
    g_auto(GStrv) lines = g_strsplit_set(text + text_mark_size(text), "\r\n", -1);
    struct vpmu_leaf last = {};

    for (char **line = lines; *line && leaves->len < MAX_LEAVES; line++) {
        struct vpmu_leaf leaf = last;

        if (!parse_aida(*line, &leaf) && !parse_cpuid_tool(*line, &leaf) &&
            !parse_libcpuid(*line, &leaf))
            continue;
        if (leaf.leaf == BP_CPUID_VENDOR && leaves->len > 0)
            break;
        g_array_append_val(leaves, leaf);
        last = leaf;
    }
    return leaves;
}

/* Zeros past the highest leaf, where some dumps hold whatever the CPU repeated. */
static struct vpmu_leaf leaf_of(GArray *leaves, uint32_t leaf, uint32_t subleaf)
{
    const struct vpmu_cpu_model model = {.leaves = leaves};

    if (leaf > vpmu_cpu_model_leaf(&model, leaf & BP_CPUID_EXTENDED, 0).eax)
        return (struct vpmu_leaf){};
    return vpmu_cpu_model_leaf(&model, leaf, subleaf);
}

bool vpmu_dump_is_whole(GArray *leaves)
{
    /* Some tools stop soon after IBS's leaf, whatever the CPU has. */
    const uint32_t needed =
        CLAMP(leaf_of(leaves, BP_CPUID_EXTENDED, 0).eax, BP_CPUID_EXTENDED_FEATURES, BP_CPUID_IBS);

    for (guint i = 0; i < leaves->len; i++) {
        if (g_array_index(leaves, struct vpmu_leaf, i).leaf >= needed)
            return true;
    }
    return false;
}

static bool read_cache_list(GArray *leaves, uint32_t number, struct cache *caches)
{
    for (uint32_t subleaf = 0; subleaf < MAX_CACHES; subleaf++) {
        const struct vpmu_leaf leaf = leaf_of(leaves, number, subleaf);
        const unsigned type = BP_FIELD_GET(leaf.eax, BP_CPUID_EAX_CACHE_TYPE);
        const unsigned level = BP_FIELD_GET(leaf.eax, BP_CPUID_EAX_CACHE_LEVEL);

        if (type == 0 || level == 0 || level > L3)
            continue;

        struct cache *cache = &caches[level == 1 && type == INSTRUCTION_CACHE ? L1I : level];

        cache->ways = BP_FIELD_GET(leaf.ebx, BP_CPUID_EBX_CACHE_WAYS) + 1;
        cache->size = cache->ways * (BP_FIELD_GET(leaf.ebx, BP_CPUID_EBX_CACHE_PARTITIONS) + 1) *
                      (BP_FIELD_GET(leaf.ebx, BP_CPUID_EBX_CACHE_LINE) + 1) * (leaf.ecx + 1ULL);
    }
    return caches[L1D].size && caches[L2].size;
}

static struct cache amd_l1(uint32_t reg)
{
    return (struct cache){BP_FIELD_GET(reg, BP_CPUID_L1_KIB) * KIB,
                          BP_FIELD_GET(reg, BP_CPUID_L1_WAYS)};
}

static bool read_amd_caches(GArray *leaves, struct cache *caches)
{
    /* A code that gives no number stands for 16 here. */
    static const uint8_t ways[] = {16, 1, 2, 3, 4, 6, 8, 16, 16, 16, 32, 48, 64, 96, 128, 128};
    const struct vpmu_leaf inner = leaf_of(leaves, BP_CPUID_AMD_L1, 0);
    const struct vpmu_leaf outer = leaf_of(leaves, BP_CPUID_AMD_L2_L3, 0);

    caches[L1D] = amd_l1(inner.ecx);
    caches[L1I] = amd_l1(inner.edx);
    caches[L2] = (struct cache){BP_FIELD_GET(outer.ecx, BP_CPUID_ECX_L2_KIB) * KIB,
                                ways[BP_FIELD_GET(outer.ecx, BP_CPUID_L2_L3_WAYS)]};
    caches[L3] = (struct cache){BP_FIELD_GET(outer.edx, BP_CPUID_EDX_L3_SIZE) * L3_UNIT,
                                ways[BP_FIELD_GET(outer.edx, BP_CPUID_L2_L3_WAYS)]};
    return caches[L1D].size;
}

/* The model has a power of two of sets. A cache with another number gets more ways instead. */
static void write_cache(GString *text, const char *name, struct cache cache)
{
    const uint64_t lines = cache.size / VPMU_LINE_SIZE;
    const uint64_t sets = lines / CLAMP(cache.ways, 1, MAX_WAYS);
    const unsigned set_bits = g_bit_storage(sets) - 1;
    const uint64_t ways = lines >> set_bits;

    if (sets > 0)
        g_string_append_printf(text, "%s.size=%" PRIu64 "K\n%s.ways=%u\n", name,
                               (ways << set_bits) * VPMU_LINE_SIZE / KIB, name, (unsigned)ways);
}

static void write_caches(GString *text, GArray *leaves)
{
    static const char *const names[LEVELS] = {"l1i", "l1d", "l2", "l3"};
    struct cache caches[LEVELS] = {};

    if (!read_cache_list(leaves, BP_CPUID_AMD_CACHES, caches) &&
        !read_cache_list(leaves, BP_CPUID_INTEL_CACHES, caches) && !read_amd_caches(leaves, caches))
        return;
    g_string_append(text, "\n[geometry]\n");
    for (unsigned level = 0; level < LEVELS; level++)
        write_cache(text, names[level], caches[level]);
    if (caches[L3].size == 0)
        g_string_append(text, "l3.size=0\n");
}

static char *brand_of(GArray *leaves)
{
    struct bp_cpuid brand[BP_CPUID_BRAND_LEAVES];

    for (unsigned i = 0; i < BP_CPUID_BRAND_LEAVES; i++) {
        const struct vpmu_leaf leaf = leaf_of(leaves, BP_CPUID_BRAND + i, 0);

        brand[i] = (struct bp_cpuid){leaf.eax, leaf.ebx, leaf.ecx, leaf.edx};
    }
    return g_strstrip(text_printable((const char *)brand, sizeof brand));
}

char *vpmu_dump_to_model(GArray *leaves, const struct vpmu_geometry *known)
{
    static const uint32_t kept[] = {
        BP_CPUID_VENDOR,   BP_CPUID_FEATURES,          BP_CPUID_STRUCTURED, BP_CPUID_INTEL_PERFMON,
        BP_CPUID_EXTENDED, BP_CPUID_EXTENDED_FEATURES, BP_CPUID_IBS,        BP_CPUID_AMD_PERFMON,
    };
    g_autofree char *brand = brand_of(leaves);
    GString *text = g_string_new(nullptr);

    g_string_append_printf(text, "[cpu]\ndescription=%s\n\n[cpuid]\n", brand);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++) {
        const struct vpmu_leaf leaf = leaf_of(leaves, kept[i], 0);

        if (leaf.eax | leaf.ebx | leaf.ecx | leaf.edx)
            g_string_append_printf(text, "%08x=%08x %08x %08x %08x\n", kept[i], leaf.eax, leaf.ebx,
                                   leaf.ecx, leaf.edx);
    }
    if (known)
        vpmu_geometry_write(known, text);
    else
        write_caches(text, leaves);
    return g_string_free(text, false);
}
