/* The measurements of the self-test. It drives the hardware directly, behind the idle drivers. */
#include "hal/x86/probe.h"

#include "hal/amd-ibs/registers.h"
#include "hal/x86/counters.h"
#include "hal/x86/drivers.h"
#include "kernel/counter/freestanding.h"

enum {
    ATTEMPTS = 3, /* firmware may interrupt one */
    OVERFLOW_PERIOD = 1000,
    PATIENCE = 1 << 20, /* rounds to wait for an NMI */
    WAIT_LOOP_BYTES = 128,
    LAST_BASIC_LEAF = 0x2F,
    LAST_EXTENDED_LEAF = 0x2F,
    LAST_SUBLEAF = 8,
};

/* The offset of a cache line in its page, which translation leaves as it is. */
#define LINE_IN_PAGE BP_BITS(11, 6)

/*
 * Returns how many rounds it waited. IBS samples this loop, so it is in assembly: its only data
 * address is that of the count, and its code lies just after the function's address.
 */
static __attribute__((noinline)) uint32_t wait_for_nmi(const volatile uint32_t *nmis, uint32_t seen)
{
    uint32_t left = PATIENCE;

    __asm__ volatile("1: cmp %2, %1\n\tjne 2f\n\tdec %0\n\tjnz 1b\n2:"
                     : "+r"(left)
                     : "m"(*nmis), "r"(seen)
                     : "cc");
    return PATIENCE - left;
}

/* Called through this, the function cannot be specialised into a copy at another address. */
static uint32_t (*const volatile wait_loop)(const volatile uint32_t *, uint32_t) = wait_for_nmi;

static bool in_wait_loop(uintptr_t address)
{
    /* A fetch may start before the function, in the same line. */
    return address - ((uintptr_t)wait_loop - WAIT_LOOP_BYTES) < (uintptr_t)2 * WAIT_LOOP_BYTES;
}

static uint32_t measure_width(const struct bp_x86 *x86, const struct bp_x86_slot *slot)
{
    uint32_t width = 0;

    bp_x86_try_write_msr(slot->counter_msr, x86->counter_mask);
    for (uint64_t bits = bp_x86_read_pmc(slot->pmc); bits & 1; bits >>= 1)
        width++;
    return width;
}

/* The least of a few attempts. A loop of one round shows what starting and stopping add. */
static uint32_t measure_loop(const struct bp_x86 *x86, unsigned slot, uint64_t mode)
{
    const uint64_t select = BP_AMD_EVENT_INSTRUCTIONS | mode;
    uint64_t least[2] = {UINT32_MAX, UINT32_MAX};

    for (unsigned i = 0; i < 2 * ATTEMPTS; i++) {
        const uint64_t count = bp_x86_count_loop(x86, slot, select, 1 + i % 2 * BP_PROBE_ROUNDS);

        if (count < least[i % 2])
            least[i % 2] = count;
    }
    return least[1] > least[0] ? least[1] - least[0] : 0;
}

static uint32_t measure_overflow(const struct bp_x86 *x86, unsigned slot)
{
    const uint32_t seen = x86->unexplained_nmis;
    const uint64_t select = BP_AMD_EVENT_INSTRUCTIONS | BP_SELECT_KERNEL | BP_SELECT_INTERRUPT;

    if (!bp_x86_route_nmi(x86, BP_APIC_LVT_COUNTERS))
        return 0;
    bp_x86_write_msr(x86->slots[slot].counter_msr, -OVERFLOW_PERIOD & x86->counter_mask);
    bp_x86_select(x86, slot, select | BP_SELECT_ENABLE);
    wait_loop(&x86->unexplained_nmis, seen);
    bp_x86_select(x86, slot, 0);
    if (x86->status_msr)
        bp_x86_write_msr(x86->status_msr + BP_X86_GLOBAL_CLEAR, bp_x86_global_bits(1U << slot));
    /* An NMI that follows the stop belongs to this counter, and not to the next. */
    bp_x86_known_loop(BP_PROBE_ROUNDS);
    return x86->unexplained_nmis - seen;
}

static void probe_counters(const struct bp_x86 *x86, struct bp_probe *probe)
{
    for (unsigned slot = 0; slot < BP_X86_SLOTS; slot++) {
        struct bp_probe_counter *result = &probe->counters[slot];

        result->finding = x86->slots[slot].finding;
        if (result->finding)
            probe->slots |= 1U << slot;
        if (!(x86->usable >> slot & 1))
            continue;
        probe->slots |= 1U << slot;
        result->width = measure_width(x86, &x86->slots[slot]);
        result->count = measure_loop(x86, slot, BP_SELECT_KERNEL);
        result->filtered = measure_loop(x86, slot, BP_SELECT_USER);
        result->nmis = measure_overflow(x86, slot);
    }
}

static bool fetch_is_consistent(uint64_t ctl)
{
    const uint64_t differences =
        bp_x86_read_msr(BP_MSR_IBS_FETCH_LINEAR) ^ bp_x86_read_msr(BP_MSR_IBS_FETCH_PHYSICAL);

    return !(ctl & BP_IBS_FETCH_PHYSICAL_VALID) || !(differences & LINE_IN_PAGE);
}

static bool op_is_consistent(const struct bp_x86 *x86)
{
    const uint64_t taken = BP_IBS_DATA_BRANCH | BP_IBS_DATA_TAKEN;
    const uint64_t data3 = bp_x86_read_msr(BP_MSR_IBS_OP_DATA3);

    if ((x86->caps.ibs & BP_IBS_CAP_BRANCH_TARGET) &&
        (bp_x86_read_msr(BP_MSR_IBS_OP_DATA) & taken) == taken &&
        !in_wait_loop(bp_x86_read_msr(BP_MSR_IBS_BRANCH_TARGET)))
        return false;
    if (!(data3 & BP_IBS_DATA3_LINEAR_VALID))
        return true;
    return (data3 & BP_IBS_DATA3_LOAD) &&
           (uintptr_t)bp_x86_read_msr(BP_MSR_IBS_DATA_LINEAR) == (uintptr_t)&x86->unexplained_nmis;
}

static inline void probe_ibs(const struct bp_x86 *x86, bool op, struct bp_probe_ibs *result)
{
    const uint32_t msr = op ? BP_MSR_IBS_OP_CTL : BP_MSR_IBS_FETCH_CTL;
    const uint64_t enable = op ? BP_IBS_OP_ENABLE : BP_IBS_FETCH_ENABLE;
    uint32_t rounds = 0;

    /* After a sample that does not come, or comes in silence, the rest would only take time. */
    while (result->samples < BP_PROBE_IBS_SAMPLES && result->interrupts == result->samples) {
        const uint32_t seen = x86->unexplained_nmis;

        bp_x86_write_msr(msr, enable | BP_IBS_PERIOD_BITS(BP_PROBE_IBS_PERIOD));
        bp_x86_known_loop(1 + result->samples); /* so that not always the same op is tagged */
        rounds += wait_loop(&x86->unexplained_nmis, seen);

        const uint64_t ctl = bp_x86_read_msr(msr);
        const bool valid = ctl & (op ? BP_IBS_OP_VALID : BP_IBS_FETCH_VALID);

        if (valid) {
            result->samples++;
            result->interrupts += x86->unexplained_nmis != seen;
            result->in_loop +=
                in_wait_loop(bp_x86_read_msr(op ? BP_MSR_IBS_OP_RIP : BP_MSR_IBS_FETCH_LINEAR));
            result->consistent += op ? op_is_consistent(x86) : fetch_is_consistent(ctl);
            result->rounds = rounds / result->samples;
        }
        bp_ibs_disable(x86, msr, enable);
        bp_x86_known_loop(BP_PROBE_ROUNDS); /* likewise for an NMI that follows the stop */
        if (!valid)
            return;
    }
}

static void save_leaves(struct bp_probe *probe, uint32_t first, uint32_t last)
{
    struct bp_cpuid answer;

    bp_x86_cpuid(first, 0, &answer);
    if (last > answer.eax)
        last = answer.eax;
    for (uint32_t leaf = first; leaf <= last; leaf++) {
        const bool lists = leaf == BP_CPUID_INTEL_CACHES || leaf == BP_CPUID_AMD_CACHES;

        for (uint32_t subleaf = 0; subleaf <= (lists ? LAST_SUBLEAF : 0U); subleaf++) {
            bp_x86_cpuid(leaf, subleaf, &answer);
            if ((answer.eax | answer.ebx | answer.ecx | answer.edx) &&
                probe->leaf_count < BP_PROBE_LEAVES)
                probe->leaves[probe->leaf_count++] = (struct bp_probe_leaf){leaf, subleaf, answer};
        }
    }
}

enum bp_status bp_x86_probe(struct bp_cpu *cpu, struct bp_probe *probe)
{
    struct bp_x86 *x86 = bp_x86_of(cpu);
    const bool claimed_all = x86->claims_all;

    if (cpu->system->open)
        return BP_BUSY;
    memset(probe, 0, sizeof *probe);
    probe->pmu = cpu->system->control->target.pmu;
    probe->caps = x86->caps;
    probe->ibs_finding = x86->ibs_finding;
    save_leaves(probe, BP_CPUID_VENDOR, LAST_BASIC_LEAF);
    save_leaves(probe, BP_CPUID_EXTENDED, BP_CPUID_EXTENDED + LAST_EXTENDED_LEAF);

    x86->claims_all = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    probe_counters(x86, probe);
    if (BP_WITH_IBS && !x86->ibs_finding && (x86->caps.ibs & BP_IBS_CAP_FETCH))
        probe_ibs(x86, false, &probe->ibs[BP_IBS_FETCH]);
    if (BP_WITH_IBS && !x86->ibs_finding && (x86->caps.ibs & BP_IBS_CAP_OP))
        probe_ibs(x86, true, &probe->ibs[BP_IBS_OP]);
    bp_x86_expect_late_nmi(x86);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    x86->claims_all = claimed_all;
    return BP_OK;
}
