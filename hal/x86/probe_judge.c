/* What the measurements of a probe mean. */
#include "hal/amd-ibs/registers.h"
#include "hal/x86/counters.h"
#include "hal/x86/hardware.h"
#include "hal/x86/probe.h"

enum {
    LOOP_INSTRUCTIONS = BP_PROBE_ROUNDS * BP_X86_LOOP_INSTRUCTIONS,
    LOOP_TOLERANCE = LOOP_INSTRUCTIONS / 100,
    /* A round of a loop is within this factor of one cycle, one op or one fetch. */
    RATE_TOLERANCE = 32,
    /* A real CPU also tags what it fetches on a wrong path, and what firmware runs. */
    ENOUGH_SAMPLES = BP_PROBE_IBS_SAMPLES * 3 / 4,
};

static struct bp_judgement works(void)
{
    return (struct bp_judgement){BP_VERDICT_WORKS, NULL};
}

static struct bp_judgement absent(const char *reason)
{
    return (struct bp_judgement){BP_VERDICT_ABSENT, reason};
}

static struct bp_judgement broken(const char *reason)
{
    return (struct bp_judgement){BP_VERDICT_BROKEN, reason};
}

static struct bp_judgement judge_finding(uint32_t finding)
{
    switch (finding) {
    case BP_FOUND_HELD_COUNTER:
        return absent("held by firmware, and left alone");
    case BP_FOUND_MSR_FAULT:
        return broken("a register raises #GP");
    case BP_FOUND_DEAD_COUNTER:
        return broken("stays at zero");
    case BP_FOUND_SLOW_COUNTER:
        return broken("runs far too slowly");
    default:
        return broken("has no interrupt: IBS_CTL names no usable LVT entry");
    }
}

struct bp_judgement bp_probe_judge_counter(const struct bp_probe *probe, unsigned slot)
{
    const struct bp_probe_counter *result = &probe->counters[slot];
    const bool cycles = bp_x86_counts_cycles(slot);

    if (!(probe->slots >> slot & 1))
        return absent("this CPU has no such counter");
    if (result->finding)
        return judge_finding(result->finding);
    if (result->width != probe->caps.counter_bits)
        return broken("is not as wide as promised");
    if (result->count <
        (cycles ? BP_PROBE_ROUNDS / RATE_TOLERANCE : LOOP_INSTRUCTIONS - LOOP_TOLERANCE))
        return broken("counts too few");
    if (!cycles && result->count > LOOP_INSTRUCTIONS + LOOP_TOLERANCE)
        return broken("counts too many");
    if (result->filtered > LOOP_TOLERANCE)
        return broken("ignores the mode filter");
    return result->nmis ? works() : broken("raises no NMI when it overflows");
}

static const char *why_no_ibs(const struct bp_x86_caps *caps)
{
    if (!bp_x86_is_amd(caps))
        return "only AMD's CPUs have IBS";
    if (caps->features & BP_X86_IBS_HIDDEN)
        return "CPUID describes IBS but does not offer it: firmware or a hypervisor left it off";
    if (caps->ibs || !(caps->features & BP_X86_HYPERVISOR))
        return "CPUID does not offer it";
    return "CPUID does not offer it, and hypervisors seldom do";
}

struct bp_judgement bp_probe_judge_ibs(const struct bp_probe *probe, enum bp_ibs_unit unit)
{
    const struct bp_probe_ibs *result = &probe->ibs[unit];

    if (!(probe->caps.ibs & (unit == BP_IBS_OP ? BP_IBS_CAP_OP : BP_IBS_CAP_FETCH)))
        return absent(why_no_ibs(&probe->caps));
    if (probe->ibs_finding)
        return judge_finding(probe->ibs_finding);
    if (result->interrupts < result->samples)
        return broken("takes a sample, and raises no NMI");
    if (result->samples < BP_PROBE_IBS_SAMPLES)
        return broken(result->samples ? "stops taking samples" : "takes no samples");
    if (result->rounds < BP_PROBE_IBS_PERIOD / RATE_TOLERANCE ||
        result->rounds > BP_PROBE_IBS_PERIOD * RATE_TOLERANCE)
        return broken("samples at a rate far from its period");
    if (result->in_loop < ENOUGH_SAMPLES)
        return broken("gives addresses of code that did not run");
    return result->consistent < ENOUGH_SAMPLES ? broken("gives wrong fields") : works();
}

struct bp_judgement bp_probe_judge(const struct bp_probe *probe)
{
    unsigned counters[BP_VERDICT_BROKEN + 1] = {0};

    for (unsigned slot = 0; slot < BP_X86_SLOTS; slot++)
        counters[bp_probe_judge_counter(probe, slot).verdict]++;
    if (!counters[BP_VERDICT_WORKS])
        return broken(probe->caps.features & BP_X86_HYPERVISOR
                          ? "no counter works; the hypervisor may offer no PMU"
                          : "no counter works");
    if (counters[BP_VERDICT_BROKEN])
        return broken("a counter is broken");
    for (unsigned unit = 0; unit < BP_IBS_UNITS; unit++) {
        if (bp_probe_judge_ibs(probe, (enum bp_ibs_unit)unit).verdict == BP_VERDICT_BROKEN)
            return broken("IBS is broken");
    }
    if (probe->pmu.findings & BP_FOUND_MSR_FAULT)
        return broken("a global register, or one of another CPU, raises #GP");
    if (probe->pmu.findings & (BP_FOUND_DEAD_COUNTER | BP_FOUND_SLOW_COUNTER))
        return broken("a counter of another CPU stays at zero or runs far too slowly");
    return works();
}

const char *bp_x86_describe_erratum(unsigned erratum)
{
    switch (erratum) {
    case BP_ERRATUM_IBS_NO_LVT:
        return "firmware gives IBS no interrupt, so the HAL assigns one";
    case BP_ERRATUM_IBS_STUCK_NMI:
        return "420: IBS must be stopped in two steps";
    case BP_ERRATUM_IBS_STICKY_DATA3:
        return "718: the TLB bits of op samples stick, so they are cleared";
    case BP_ERRATUM_IBS_FETCH_START:
        return "719: the fetch count takes no start value";
    case BP_ERRATUM_IBS_FETCH_RESET:
        return "the fetch count resets only as the unit is enabled";
    case BP_ERRATUM_IBS_FETCH_ZERO:
        return "1197: fetch samples at address 0 are dropped";
    case BP_ERRATUM_IBS_ICACHE_MISS:
        return "1238: the cache-miss bit of fetch samples is ignored";
    case BP_ERRATUM_IBS_STALE_DATA2:
        return "1293: miss data is ignored for prefetches and loads with no miss buffer";
    case BP_ERRATUM_IBS_PAGE_SIZE:
        return "1347: fetch samples number their page sizes differently";
    case BP_ERRATUM_IBS_LINE_STATE:
        return "the cache line's state in op samples is ignored";
    default:
        return NULL;
    }
}
