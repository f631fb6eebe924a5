/* The fake register file. An unguarded access that would raise #GP ends the test. */
#include "hal/x86/hardware_fake.h"

#include <glib.h>

#include "hal/amd-ibs/registers.h"
#include "hal/x86/apic.h"
#include "hal/x86/events.h"

#define AMD BP_CPUID_EBX_AMD
#define INTEL BP_CPUID_EBX_INTEL

const struct fake_cpu fake_thuban = {AMD, 0x100FA0, 0x802009, 0x37FF, 0x1F, {0}};
const struct fake_cpu fake_bulldozer = {AMD, 0x600F12, 0x1E98220B, 0x1C9BFFF, 0xFF, {0}};
const struct fake_cpu fake_zen1 = {AMD, 0x800F11, 0x7ED8320B, 0x35C233FF, 0x3FF, {0}};
const struct fake_cpu fake_zen2 = {AMD, 0x870F10, 0x7ED8320B, 0x75C237FF, 0x3FF, {0}};
/* Zen 2 with the signature of the first Zen 3, which has the most errata. */
const struct fake_cpu fake_zen3 = {AMD, 0xA00F11, 0x7EFA320B, 0x75C237FF, 0x3FF, {0}};
const struct fake_cpu fake_zen4 = {AMD,        0xA60F12, 0x7EF8320B,
                                   0x75C237FF, 0xBFF,    {3, 0x84106, 0, 0}};
const struct fake_cpu fake_zen5 = {AMD,        0xB40F40, 0x7ED8320B,
                                   0x75C237FF, 0x81BFF,  {7, 0x84106, 0, 0}};
const struct fake_cpu fake_conroe = {INTEL, 0x6F6, 0xE3BD, 0x1, 0, {0x7280202, 0, 0, 0}};
const struct fake_cpu fake_skylake = {INTEL, 0x506E3, 0x7FFAFBBF,
                                      0x121, 0,       {0x7300404, 0, 0, 0x603}};
const struct fake_cpu fake_icelake = {INTEL, 0x706E5, 0x7FFAFBBF,
                                      0x121, 0,       {0x8300805, 0, 0xF, 0x8604}};

enum {
    MAX_MSRS = 64,
    PCI_ADDRESS = 0xCF8,
    /* Enabled, register 0x100 in the extended bits, bus 0, device 24, function 3. */
    NORTHBRIDGE_ID_ADDRESS = 0x8000C300,
    NORTHBRIDGE_CTL_ADDRESS = 0x8100C3CC,
};

struct fake_x86 fake_x86;
static const struct fake_cpu *current_cpu;
static struct fake_write registers[MAX_MSRS];
static size_t register_count;
static uint32_t pci_address;

void fake_x86_cpuid(const void *context, uint32_t leaf, struct bp_cpuid *answer)
{
    const struct fake_cpu *cpu = context;
    const uint32_t perfmon = cpu->vendor == INTEL ? BP_CPUID_INTEL_PERFMON : BP_CPUID_AMD_PERFMON;

    *answer = (struct bp_cpuid){0};
    if (leaf == BP_CPUID_VENDOR)
        *answer = (struct bp_cpuid){.eax = BP_CPUID_INTEL_PERFMON, .ebx = cpu->vendor};
    if (leaf == BP_CPUID_FEATURES)
        *answer = (struct bp_cpuid){cpu->signature, 0, cpu->features_ecx, BP_CPUID_EDX_APIC};
    if (leaf == BP_CPUID_POWER)
        answer->ecx = cpu == &fake_thuban ? 0 : BP_CPUID_ECX_MPERF;
    if (leaf == BP_CPUID_EXTENDED)
        answer->eax = BP_CPUID_AMD_PERFMON;
    if (leaf == BP_CPUID_EXTENDED_FEATURES)
        answer->ecx = cpu->extended_ecx;
    if (leaf == BP_CPUID_IBS)
        answer->eax = cpu->ibs;
    if (leaf == perfmon)
        *answer = cpu->perfmon;
}

static bool is_intel(void)
{
    return fake_x86.caps.vendor == BP_X86_INTEL;
}

static bool slot_exists(unsigned slot)
{
    if (slot < BP_X86_FIXED_SLOT(0))
        return slot < fake_x86.caps.counters;
    return fake_x86.caps.fixed_counters >> (slot - BP_X86_FIXED_SLOT(0)) & 1;
}

static uint32_t select_msr(unsigned slot)
{
    if (is_intel())
        return slot < BP_X86_FIXED_SLOT(0) ? BP_MSR_INTEL_SELECT(slot) : BP_MSR_INTEL_FIXED_CONTROL;
    return fake_x86.caps.features & BP_X86_EXTENDED_COUNTERS ? BP_MSR_AMD_SELECT(slot)
                                                             : BP_MSR_AMD_LEGACY_SELECT(slot);
}

static uint32_t counter_msr(unsigned slot)
{
    if (slot >= BP_X86_FIXED_SLOT(0))
        return BP_MSR_INTEL_FIXED_COUNTER(slot - BP_X86_FIXED_SLOT(0));
    if (is_intel())
        return BP_MSR_INTEL_COUNTER(slot);
    return fake_x86.caps.features & BP_X86_EXTENDED_COUNTERS ? BP_MSR_AMD_COUNTER(slot)
                                                             : BP_MSR_AMD_LEGACY_COUNTER(slot);
}

static uint64_t *find(uint32_t msr)
{
    for (size_t i = 0; i < register_count; i++) {
        if (registers[i].msr == msr)
            return &registers[i].value;
    }
    return NULL;
}

static void add(uint32_t first, uint32_t last)
{
    for (uint32_t msr = first; msr <= last; msr++)
        registers[register_count++] = (struct fake_write){.msr = msr};
}

static void add_ibs(uint32_t ibs)
{
    add(BP_MSR_IBS_FETCH_CTL, BP_MSR_IBS_CTL);
    if (ibs & BP_IBS_CAP_BRANCH_TARGET)
        add(BP_MSR_IBS_BRANCH_TARGET, BP_MSR_IBS_BRANCH_TARGET);
    if (ibs & BP_IBS_CAP_FETCH_EXTENDED)
        add(BP_MSR_IBS_FETCH_EXTENDED, BP_MSR_IBS_FETCH_EXTENDED);
    if (ibs & BP_IBS_CAP_OP_DATA4)
        add(BP_MSR_IBS_OP_DATA4, BP_MSR_IBS_OP_DATA4);
    if (fake_x86.caps.errata & BP_ERRATUM_IBS_NO_LVT)
        add(BP_MSR_AMD_NORTHBRIDGE, BP_MSR_AMD_NORTHBRIDGE);
    else
        *find(BP_MSR_IBS_CTL) = BP_IBS_CTL_LVT_VALID;
    for (unsigned n = 0; n < BP_APIC_EXTENDED_LVTS; n++)
        bp_apic_write(fake_x86.apic, BP_APIC_EXTENDED_LVT(n), BP_APIC_MASKED);
}

void fake_x86_reset(const struct fake_cpu *cpu)
{
    const struct bp_x86_caps *caps = &fake_x86.caps;

    fake_x86 = (struct fake_x86){0};
    current_cpu = cpu;
    register_count = 0;
    bp_x86_read_caps(&fake_x86.caps, fake_x86_cpuid, cpu);
    for (unsigned slot = 0; slot < BP_X86_FIXED_SLOT(BP_INTEL_FIXED_COUNTERS); slot++) {
        if (slot_exists(slot)) {
            add(select_msr(slot), select_msr(slot));
            add(counter_msr(slot), counter_msr(slot));
        }
    }
    if (caps->features & BP_X86_MPERF)
        add(BP_MSR_MPERF, BP_MSR_MPERF);
    if (caps->features & BP_X86_PERFMON_V2)
        add(BP_MSR_AMD_GLOBAL_STATUS, BP_MSR_AMD_GLOBAL_CLEAR);
    if (caps->intel_version >= 2)
        add(BP_MSR_INTEL_GLOBAL_STATUS, BP_MSR_INTEL_GLOBAL_CLEAR);
    if (caps->ibs)
        add_ibs(caps->ibs);
    bp_apic_write(fake_x86.apic, BP_APIC_LVT_COUNTERS, BP_APIC_MASKED);
}

uint64_t *fake_x86_msr(uint32_t msr)
{
    uint64_t *value = find(msr);

    if (!value)
        g_error("this CPU has no MSR %#x", msr);
    return value;
}

void fake_x86_forget_writes(void)
{
    fake_x86.write_count = 0;
}

/* What a general counter's select would hold, to do what this slot does. */
static uint64_t select_of(unsigned slot)
{
    static const uint16_t fixed_codes[] = {0x00C0, 0x003C, 0x0300, 0x0400};
    const uint64_t select = *find(select_msr(slot));

    if (slot < BP_X86_FIXED_SLOT(0))
        return select;
    const unsigned n = slot - BP_X86_FIXED_SLOT(0);
    const uint64_t control = select >> n * BP_INTEL_FIXED_CONTROL_BITS;
    return fixed_codes[n] | BP_SELECT_ENABLE |
           (control & BP_INTEL_FIXED_KERNEL ? BP_SELECT_KERNEL : 0) |
           (control & BP_INTEL_FIXED_INTERRUPT ? BP_SELECT_INTERRUPT : 0);
}

static bool count_on(unsigned slot, uint64_t code, uint64_t count)
{
    const uint64_t needed = BP_SELECT_ENABLE | BP_SELECT_KERNEL;
    const uint64_t bit =
        BP_BIT(slot < BP_X86_FIXED_SLOT(0) ? slot : 32 + slot - BP_X86_FIXED_SLOT(0));
    const uint64_t *control =
        find(is_intel() ? BP_MSR_INTEL_GLOBAL_CONTROL : BP_MSR_AMD_GLOBAL_CONTROL);
    uint64_t *status = find(is_intel() ? BP_MSR_INTEL_GLOBAL_STATUS : BP_MSR_AMD_GLOBAL_STATUS);
    uint64_t *counter = find(counter_msr(slot));
    const uint64_t select = select_of(slot);

    if ((select & (BP_SELECT_CODE | needed)) != (code | needed) || (control && !(*control & bit)) ||
        fake_x86.stuck_slots >> slot & 1)
        return false;
    *counter += fake_x86.slow_slots >> slot & 1 ? count / 100 : count;
    if (!(*counter >> fake_x86.caps.counter_bits))
        return false;
    *counter &= BP_BIT(fake_x86.caps.counter_bits) - 1;
    if (status)
        *status |= bit;
    return select & BP_SELECT_INTERRUPT;
}

bool fake_x86_count(uint64_t code, uint64_t count)
{
    bool due = false;

    for (unsigned slot = 0; slot < BP_X86_FIXED_SLOT(BP_INTEL_FIXED_COUNTERS); slot++)
        due |= slot_exists(slot) && count_on(slot, code, count);
    if (!due || bp_apic_read(fake_x86.apic, BP_APIC_LVT_COUNTERS) != BP_APIC_NMI)
        return false;
    if (is_intel())
        bp_apic_write(fake_x86.apic, BP_APIC_LVT_COUNTERS, BP_APIC_NMI | BP_APIC_MASKED);
    return true;
}

void bp_x86_known_loop(uint32_t rounds)
{
    const uint64_t instructions = (uint64_t)rounds * BP_X86_LOOP_INSTRUCTIONS;
    uint64_t *mperf = find(BP_MSR_MPERF);

    fake_x86_count(BP_AMD_EVENT_INSTRUCTIONS, instructions);
    fake_x86_count(is_intel() ? BP_INTEL_EVENT_CYCLES : BP_AMD_EVENT_CYCLES, rounds);
    fake_x86_count(BP_INTEL_EVENT_REF_CYCLES, rounds);
    fake_x86_count(BP_INTEL_EVENT_SLOTS, 4 * (uint64_t)rounds);
    fake_x86.tsc += rounds;
    if (mperf && !fake_x86.ignores_writes)
        *mperf += rounds;
}

static uint32_t *x2apic_register(uint32_t msr)
{
    const uint32_t word = (msr - BP_MSR_X2APIC(0)) * 4;

    return msr >= BP_MSR_X2APIC(0) && msr < BP_MSR_X2APIC(0x1000) ? &fake_x86.apic[word] : NULL;
}

bool bp_x86_try_read_msr(uint32_t msr, uint64_t *value)
{
    *value = 0;
    if (msr == fake_x86.faulting_msr || !(find(msr) || x2apic_register(msr)))
        return false;
    *value = find(msr) ? *find(msr) : *x2apic_register(msr);
    return true;
}

static bool store(uint32_t msr, uint64_t value)
{
    const uint64_t width = BP_BIT(fake_x86.caps.counter_bits) - 1;

    if (msr == BP_MSR_AMD_GLOBAL_CLEAR)
        *find(BP_MSR_AMD_GLOBAL_STATUS) &= ~value;
    if (msr == BP_MSR_INTEL_GLOBAL_CLEAR)
        *find(BP_MSR_INTEL_GLOBAL_STATUS) &= ~value;
    for (unsigned slot = 0; slot < BP_X86_FIXED_SLOT(BP_INTEL_FIXED_COUNTERS); slot++) {
        if (!slot_exists(slot) || msr != counter_msr(slot))
            continue;
        if (slot >= BP_X86_FIXED_SLOT(0) && value > width)
            return false;
        if (slot < BP_X86_FIXED_SLOT(0))
            value = (is_intel() ? (uint64_t)(int32_t)value : value) & width;
    }
    *find(msr) = value;
    return true;
}

bool bp_x86_try_write_msr(uint32_t msr, uint64_t value)
{
    uint64_t old;

    if (!bp_x86_try_read_msr(msr, &old))
        return false;
    if (fake_x86.write_count < FAKE_MAX_WRITES)
        fake_x86.writes[fake_x86.write_count++] = (struct fake_write){msr, value};
    if (!x2apic_register(msr))
        return fake_x86.ignores_writes || store(msr, value);
    *x2apic_register(msr) = value;
    return true;
}

bool bp_x86_try_read_pmc(uint32_t index, uint64_t *value)
{
    const unsigned slot =
        index & BP_RDPMC_FIXED ? BP_X86_FIXED_SLOT(index - BP_RDPMC_FIXED) : index;

    if (fake_x86.ignores_writes)
        g_error("RDPMC raises #UD in an emulator with no PMU");
    *value = 0;
    return slot_exists(slot) && bp_x86_try_read_msr(counter_msr(slot), value);
}

uint64_t bp_x86_read_msr(uint32_t msr)
{
    uint64_t value;

    if (!bp_x86_try_read_msr(msr, &value))
        g_error("#GP on reading MSR %#x", msr);
    return value;
}

void bp_x86_write_msr(uint32_t msr, uint64_t value)
{
    if (!bp_x86_try_write_msr(msr, value))
        g_error("#GP on writing MSR %#x", msr);
}

uint64_t bp_x86_read_pmc(uint32_t index)
{
    uint64_t value;

    if (!bp_x86_try_read_pmc(index, &value))
        g_error("#GP on RDPMC %#x", index);
    return value;
}

uint64_t bp_x86_read_tsc(void)
{
    return fake_x86.tsc;
}

void bp_x86_cpuid(uint32_t leaf, uint32_t subleaf, struct bp_cpuid *answer)
{
    *answer = (struct bp_cpuid){0};
    if (subleaf == 0)
        fake_x86_cpuid(current_cpu, leaf, answer);
}

uint32_t bp_x86_read_mmio(const volatile uint32_t *address)
{
    return *address;
}

void bp_x86_write_mmio(volatile uint32_t *address, uint32_t value)
{
    *address = value;
}

uint32_t bp_x86_read_port(uint16_t port)
{
    if (port == PCI_ADDRESS)
        return pci_address;
    return pci_address == NORTHBRIDGE_ID_ADDRESS ? BP_IBS_NORTHBRIDGE_ID : UINT32_MAX;
}

void bp_x86_write_port(uint16_t port, uint32_t value)
{
    if (port == PCI_ADDRESS)
        pci_address = value;
    else if (pci_address == NORTHBRIDGE_CTL_ADDRESS &&
             *fake_x86_msr(BP_MSR_AMD_NORTHBRIDGE) == BP_BIT(46))
        *fake_x86_msr(BP_MSR_IBS_CTL) = value;
}

void bp_x86_order_stores(void)
{
}
