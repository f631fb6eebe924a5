/* The names of the faults. */
#include "host/vpmu/faults.h"

#include "hal/x86/events.h"
#include "hal/x86/registers.h"
#include "host/base/error.h"

constexpr int MAX_DELAY = 100'000'000;
constexpr int LAST_COUNTER = BP_X86_FIXED_SLOT(BP_INTEL_FIXED_COUNTERS - 1);

static const struct fault {
    const char *name;
    uint32_t usual, maximum;
} known[VPMU_FAULTS] = {
    [VPMU_FAULT_SKID] = {"skid", 100, MAX_DELAY},
    [VPMU_FAULT_LATE_NMI] = {"late-nmi", 2000, MAX_DELAY},
    [VPMU_FAULT_NMI_AFTER_STOP] = {"nmi-after-stop", 100, MAX_DELAY},
    [VPMU_FAULT_MSR_GP] = {"msr-gp", VPMU_EVERY, UINT32_MAX},
    [VPMU_FAULT_HELD_COUNTER] = {"held-counter", 0, LAST_COUNTER},
    [VPMU_FAULT_STUCK_COUNTER] = {"stuck-counter", VPMU_EVERY, LAST_COUNTER},
    [VPMU_FAULT_SLOW_COUNTER] = {"slow-counter", VPMU_EVERY, LAST_COUNTER},
};

static bool switch_on(struct vpmu_faults *faults, enum vpmu_fault fault, const char *value,
                      GError **error)
{
    const bool hex = value && g_str_has_prefix(value, "0x");
    uint64_t number = known[fault].usual;

    if (value && !g_ascii_string_to_unsigned(hex ? value + strlen("0x") : value, hex ? 16 : 10, 0,
                                             known[fault].maximum, &number, nullptr))
        return refuse(error, "the PMU fault %s cannot take '%s': give a number up to %u",
                      known[fault].name, value, known[fault].maximum);
    faults->on[fault] = true;
    faults->value[fault] = number;
    return true;
}

bool vpmu_faults_add(struct vpmu_faults *faults, const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "=", 2);
    g_autoptr(GString) names = g_string_new(nullptr);

    for (enum vpmu_fault fault = 0; fault < VPMU_FAULTS; fault++) {
        if (g_strcmp0(parts[0], known[fault].name) == 0)
            return switch_on(faults, fault, parts[1], error);
        g_string_append_printf(names, "%s%s", fault ? ", " : "", known[fault].name);
    }
    return refuse(error, "there is no PMU fault '%s' (choose from %s)", text, names->str);
}
