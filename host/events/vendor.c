/* Asks libpfm4 about the target's CPU, which is seldom the host's. */
#include "host/events/vendor.h"

#include <perfmon/pfmlib.h>
#include <string.h>

#include "hal/x86/registers.h"

enum {
    INTEL_FAMILY = 6,
    MOST_CODES = 8,
};

/* The first row that fits. */
static const struct amd_table {
    unsigned family, first_model, last_model;
    const char *name;
} amd_tables[] = {
    {0x0f, 0x00, 0xff, "amd64_k8_revg"},         {0x10, 0x00, 0x03, "amd64_fam10h_barcelona"},
    {0x10, 0x04, 0x06, "amd64_fam10h_shanghai"}, {0x10, 0x07, 0xff, "amd64_fam10h_istanbul"},
    {0x11, 0x00, 0xff, "amd64_fam11h_turion"},   {0x12, 0x00, 0xff, "amd64_fam12h_llano"},
    {0x14, 0x00, 0xff, "amd64_fam14h_bobcat"},   {0x15, 0x00, 0xff, "amd64_fam15h_interlagos"},
    {0x16, 0x00, 0xff, "amd64_fam16h"},          {0x17, 0x00, 0x2f, "amd64_fam17h_zen1"},
    {0x17, 0x30, 0xff, "amd64_fam17h_zen2"},     {0x18, 0x00, 0xff, "amd64_fam17h_zen1"},
    {0x19, 0x00, 0x0f, "amd64_fam19h_zen3"},     {0x19, 0x20, 0x5f, "amd64_fam19h_zen3"},
    {0x19, 0x00, 0xff, "amd64_fam19h_zen4"},
};

static const struct intel_table {
    const char *name;
    uint8_t models[7]; /* ends in 0 */
} intel_tables[] = {
    {"core", {0x0f, 0x16, 0x17, 0x1d}},
    {"atom", {0x1c, 0x26, 0x27, 0x35, 0x36}},
    {"nhm", {0x1a, 0x1e, 0x1f}},
    {"nhm_ex", {0x2e}},
    {"wsm", {0x25}},
    {"wsm_dp", {0x2c, 0x2f}},
    {"snb", {0x2a}},
    {"snb_ep", {0x2d}},
    {"ivb", {0x3a}},
    {"ivb_ep", {0x3e}},
    {"hsw", {0x3c, 0x45, 0x46}},
    {"hsw_ep", {0x3f}},
    {"bdw", {0x3d, 0x47}},
    {"bdw_ep", {0x4f, 0x56}},
    {"skl", {0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}},
    {"skx", {0x55}},
    {"icl", {0x7d, 0x7e, 0x8c, 0x8d, 0xa7}},
    {"icx", {0x6a, 0x6c}},
    {"spr", {0x8f, 0xcf}},
    {"slm", {0x37, 0x4c, 0x4d}},
    {"glm", {0x5c, 0x5f, 0x7a}},
    {"tmt", {0x86, 0x96, 0x9c}},
    {"knl", {0x57}},
    {"knm", {0x85}},
};

/*
 * What libpfm4 4.13 gives for these is no event of a general counter: some of the codes stand for a
 * fixed counter, and some are mistakes. The right ones are from Intel's own lists.
 */
static const struct correction {
    const char *event; /* as the library spells it out, between its table and its modifiers */
    uint16_t given, right;
} corrections[] = {
    {"::INST_RETIRED:ANY:", 0x0100, BP_INTEL_EVENT_INSTRUCTIONS},
    {"::INST_RETIRED:ANY:", 0x01c0, BP_INTEL_EVENT_INSTRUCTIONS},
    {"::INST_RETIRED:PREC_DIST:", 0x0100, BP_INTEL_EVENT_INSTRUCTIONS},
    {"::CPU_CLK_UNHALTED:THREAD:", 0x0200, BP_INTEL_EVENT_CYCLES},
    {"::CPU_CLK_UNHALTED:CORE:", 0x0200, BP_INTEL_EVENT_CYCLES},
    {"::CPU_CLK_UNHALTED:CORE_P:", 0x0000, BP_INTEL_EVENT_CYCLES},
    {"::CPU_CLK_UNHALTED:REF:", 0x0100, 0x013c},
    {"::TOPDOWN:BACKEND_BOUND_SLOTS:", 0x0200, 0x02a4},
    {"::TOPDOWN:BAD_SPEC_SLOTS:", 0x0400, 0x04a4},
    {"::TOPDOWN:BR_MISPREDICT_SLOTS:", 0x0800, 0x08a4},
    {"::TOPDOWN:MEMORY_BOUND_SLOTS:", 0x1000, 0x10a4},
};

static const char *intel_table(unsigned model)
{
    for (size_t i = 0; i < G_N_ELEMENTS(intel_tables); i++) {
        for (const uint8_t *known = intel_tables[i].models; *known; known++) {
            if (*known == model)
                return intel_tables[i].name;
        }
    }
    return nullptr;
}

static bool is_intel(const struct bp_pmu_report *cpu)
{
    return memcmp(cpu->vendor, "GenuineIntel", sizeof cpu->vendor) == 0;
}

/* libpfm4's name for this CPU's table of events, or nullptr if it has none. */
static const char *table_of(const struct bp_pmu_report *cpu)
{
    const unsigned family = BP_FIELD_GET(cpu->signature, BP_CPUID_EAX_FAMILY) +
                            BP_FIELD_GET(cpu->signature, BP_CPUID_EAX_EXTENDED_FAMILY);
    const unsigned model = BP_FIELD_GET(cpu->signature, BP_CPUID_EAX_MODEL) |
                           BP_FIELD_GET(cpu->signature, BP_CPUID_EAX_EXTENDED_MODEL) << 4;

    if (is_intel(cpu))
        return family == INTEL_FAMILY ? intel_table(model) : nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(amd_tables); i++) {
        const struct amd_table *table = &amd_tables[i];

        if (table->family == family && model >= table->first_model && model <= table->last_model)
            return table->name;
    }
    return nullptr;
}

/* Only its environment can make the library encode for a CPU that the host does not have. */
static void start_library(void)
{
    static const char variable[] = "LIBPFM_ENCODE_INACTIVE";
    static bool started;

    if (started)
        return;
    g_setenv(variable, "1", true);
    pfm_initialize();
    g_unsetenv(variable);
    started = true;
}

/* The same number means another event to any other counter. */
static const char *check_counters(const struct bp_pmu_report *cpu, int event_index)
{
    pfm_event_info_t event = {.size = sizeof event};
    pfm_pmu_info_t table = {.size = sizeof table};

    if (pfm_get_event_info(event_index, PFM_OS_NONE, &event) != PFM_SUCCESS ||
        pfm_get_pmu_info(event.pmu, &table) != PFM_SUCCESS || table.type != PFM_PMU_TYPE_CORE)
        return "the counters of a core do not count it";
    return g_str_has_prefix(table.name, "amd64") == is_intel(cpu) ? "it is another maker's"
                                                                  : nullptr;
}

static const char *check_encoding(const pfm_pmu_encode_arg_t *encoding)
{
    const uint64_t both_modes = BP_SELECT_USER | BP_SELECT_KERNEL;

    if (encoding->count > 1)
        return "it needs a second register, which bareperf does not program";
    return (encoding->codes[0] & both_modes) != both_modes ? "give the mode last, as :u or :k"
                                                           : nullptr;
}

static uint64_t corrected(uint64_t config, const char *spelling)
{
    const uint64_t code = config & (BP_SELECT_EVENT | BP_SELECT_UNIT_MASK);

    for (size_t i = 0; i < G_N_ELEMENTS(corrections); i++) {
        if (code == corrections[i].given && strstr(spelling, corrections[i].event))
            return config - code + corrections[i].right;
    }
    return config;
}

bool vendor_encode(const struct bp_pmu_report *cpu, const char *name, uint64_t *config,
                   const char **problem)
{
    const uint64_t driver_bits =
        BP_SELECT_USER | BP_SELECT_KERNEL | BP_SELECT_INTERRUPT | BP_SELECT_ENABLE;
    const char *const table = table_of(cpu);
    const bool qualified = strstr(name, "::") != nullptr;
    uint64_t codes[MOST_CODES];
    g_autofree char *spelling = nullptr;
    pfm_pmu_encode_arg_t encoding = {
        .codes = codes, .fstr = &spelling, .size = sizeof encoding, .count = MOST_CODES};

    *problem = nullptr;
    if (!table && !qualified)
        return false;

    g_autofree char *full = qualified ? g_strdup(name) : g_strconcat(table, "::", name, nullptr);

    start_library();

    const int status = pfm_get_os_event_encoding(full, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &encoding);

    if (status != PFM_SUCCESS) {
        *problem = status == PFM_ERR_NOTFOUND ? nullptr : pfm_strerror(status);
        return false;
    }
    *problem = check_counters(cpu, encoding.idx);
    if (!*problem)
        *problem = check_encoding(&encoding);
    if (*problem)
        return false;
    *config = corrected(codes[0] & ~driver_bits, spelling);
    return true;
}

static void add_event(GArray *events, const struct bp_pmu_report *cpu, char *name,
                      const char *description)
{
    struct vendor_event event = {name, description};
    const char *problem;

    if (vendor_encode(cpu, name, &event.config, &problem))
        g_array_append_val(events, event);
    else
        g_free(name);
}

static void add_unit_masks(GArray *events, const struct bp_pmu_report *cpu,
                           const pfm_event_info_t *event)
{
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};

        if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            add_event(events, cpu, g_strconcat(event->name, ":", mask.name, nullptr), mask.desc);
    }
}

static int first_event_of(const char *table)
{
    start_library();
    for (pfm_pmu_t pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof info};

        if (pfm_get_pmu_info(pmu, &info) == PFM_SUCCESS && g_strcmp0(info.name, table) == 0)
            return info.first_event;
    }
    return -1;
}

static void clear_event(void *event)
{
    g_free(((struct vendor_event *)event)->name);
}

GArray *vendor_events(const struct bp_pmu_report *cpu)
{
    GArray *events = g_array_new(false, false, sizeof(struct vendor_event));

    g_array_set_clear_func(events, clear_event);
    for (int i = first_event_of(table_of(cpu)); i >= 0; i = pfm_get_event_next(i)) {
        pfm_event_info_t event = {.size = sizeof event};

        if (pfm_get_event_info(i, PFM_OS_NONE, &event) != PFM_SUCCESS)
            continue;
        add_event(events, cpu, g_strdup(event.name), event.desc);
        add_unit_masks(events, cpu, &event);
    }
    return events;
}
