/*
 * A self-test of the PMU. The target measures; the verdicts and their text are pure functions of
 * the report, so that the host and the target's console say the same.
 */
#ifndef BP_X86_PROBE_H
#define BP_X86_PROBE_H

#include "hal/x86/state.h"

enum {
    BP_PROBE_ROUNDS = 10000, /* of the known loop */
    BP_PROBE_IBS_SAMPLES = 32,
    BP_PROBE_IBS_PERIOD = 4096,
    BP_PROBE_LEAVES = 128,
};

struct bp_probe_counter {
    uint32_t finding; /* the enum bp_finding that ruled it out at boot; if 0, the rest is set */
    uint32_t width;
    uint32_t count;    /* in the known loop, in ring 0 */
    uint32_t filtered; /* the same, when it was to count only outside ring 0 */
    uint32_t nmis;     /* for one overflow */
};

/* Each is a number of samples, but for the rounds. */
struct bp_probe_ibs {
    uint32_t samples;
    uint32_t interrupts; /* announced by an NMI */
    uint32_t in_loop;    /* with an address in the loop that was running */
    uint32_t consistent; /* whose other addresses are those that the loop uses */
    uint32_t rounds;     /* of that loop for each sample, on average */
};

struct bp_probe_leaf {
    uint32_t leaf;
    uint32_t subleaf;
    struct bp_cpuid answer;
};

/* It crosses the link, and is the same in 32- and 64-bit code. Any content is safe to judge. */
struct bp_probe {
    struct bp_pmu_report pmu;
    struct bp_x86_caps caps;
    uint32_t slots; /* those that were tried */
    uint32_t ibs_finding;
    struct bp_probe_counter counters[BP_X86_SLOTS];
    struct bp_probe_ibs ibs[BP_IBS_UNITS];
    uint32_t leaf_count;
    struct bp_probe_leaf leaves[BP_PROBE_LEAVES]; /* CPUID, less the answers that are all zeros */
};

/*
 * Tests the calling CPU, with interrupts off and NMIs on, in a bounded time whatever is broken.
 * BP_BUSY while an event is open.
 */
enum bp_status bp_x86_probe(struct bp_cpu *cpu, struct bp_probe *probe);

enum bp_verdict {
    BP_VERDICT_ABSENT, /* the CPU lacks it, or firmware has it: no fault */
    BP_VERDICT_WORKS,
    BP_VERDICT_BROKEN,
};

struct bp_judgement {
    enum bp_verdict verdict;
    const char *reason; /* NULL if it works */
};

struct bp_judgement bp_probe_judge_counter(const struct bp_probe *probe, unsigned slot);
struct bp_judgement bp_probe_judge_ibs(const struct bp_probe *probe, enum bp_ibs_unit unit);
/* It works if nothing that CPUID promises is broken, and some counter can be used. */
struct bp_judgement bp_probe_judge(const struct bp_probe *probe);

/* `erratum` is one enum bp_x86_erratum. NULL for any other value. */
const char *bp_x86_describe_erratum(unsigned erratum);

struct bp_printer {
    void (*put)(void *context, char character);
    void *context;
};

/* Both give only printable ASCII and newlines. The second suits a kernel's console. */
void bp_probe_write(const struct bp_probe *probe, const struct bp_printer *out);
void bp_probe_print(const struct bp_probe *probe, void (*put_char)(char character));

#endif
