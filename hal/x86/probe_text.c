/* A probe as text, with no C library, so that a target can print it on its own console. */
#include <stdarg.h>

#include "hal/x86/counters.h"
#include "hal/x86/hardware.h"
#include "hal/x86/probe.h"

typedef void put_char_fn(char character);

static void put_text(put_char_fn *put, const char *text, size_t limit)
{
    for (size_t i = 0; i < limit && text[i] != '\0'; i++)
        put(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
}

static void put_digits(put_char_fn *put, unsigned number, unsigned base)
{
    if (number >= base)
        put_digits(put, number / base, base);
    put("0123456789ABCDEF"[number % base]);
}

/* Knows %u, %X and %s. */
static __attribute__((format(printf, 2, 3))) void say(put_char_fn *put, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    for (; *format != '\0'; format++) {
        if (*format != '%')
            put(*format);
        else if (*++format == 's')
            put_text(put, va_arg(arguments, const char *), SIZE_MAX);
        else
            put_digits(put, va_arg(arguments, unsigned), *format == 'X' ? 16 : 10);
    }
    va_end(arguments);
}

static void print_promises(const struct bp_probe *probe, put_char_fn *put)
{
    const struct bp_x86_caps *caps = &probe->caps;

    say(put, "CPU        ");
    put_text(put, probe->pmu.vendor, sizeof probe->pmu.vendor);
    say(put, ", family %Xh, model %Xh, stepping %u%s%s\nbrand      ", caps->family, caps->model,
        caps->stepping, caps->features & BP_X86_HYBRID ? ", hybrid" : "",
        caps->features & BP_X86_HYPERVISOR ? ", under a hypervisor" : "");
    put_text(put, probe->pmu.brand, sizeof probe->pmu.brand);

    say(put, "\npromised   %u counters", caps->counters);
    if (caps->counters)
        say(put, " of %u bits", caps->counter_bits);
    if (caps->intel_version)
        say(put, ", Intel's version %u", caps->intel_version);
    if (caps->features & BP_X86_PERFMON_V2)
        say(put, ", PerfMonV2");
    if (caps->ibs)
        say(put, "; IBS with capabilities 0x%X", (unsigned)caps->ibs);
    say(put, "\n\n");
}

/* Returns whether the line goes on with what was measured. */
static bool print_verdict(struct bp_judgement judgement, bool measured, put_char_fn *put)
{
    if (judgement.verdict == BP_VERDICT_WORKS)
        say(put, "ok      ");
    else
        say(put, "%s  %s%s", judgement.verdict == BP_VERDICT_ABSENT ? "absent" : "FAILED",
            judgement.reason, measured ? ": " : "");
    if (!measured)
        put('\n');
    return measured;
}

static void print_counter(const struct bp_probe *probe, unsigned slot, put_char_fn *put)
{
    const struct bp_probe_counter *result = &probe->counters[slot];

    say(put, bp_x86_is_fixed(slot) ? "fixed %u    " : "counter %u  ", slot % BP_X86_MAX_COUNTERS);
    if (!print_verdict(bp_probe_judge_counter(probe, slot), !result->finding, put))
        return;
    say(put, "%u bits; %u ", (unsigned)result->width, (unsigned)result->count);
    if (bp_x86_counts_cycles(slot))
        say(put, "cycles");
    else
        say(put, "of %u instructions", BP_PROBE_ROUNDS * BP_X86_LOOP_INSTRUCTIONS);
    say(put, ", %u as user; %u NMI%s on overflow\n", (unsigned)result->filtered,
        (unsigned)result->nmis, result->nmis == 1 ? "" : "s");
}

static void print_ibs(const struct bp_probe *probe, enum bp_ibs_unit unit, put_char_fn *put)
{
    const struct bp_probe_ibs *result = &probe->ibs[unit];

    say(put, unit == BP_IBS_OP ? "ibs_op     " : "ibs_fetch  ");
    if (print_verdict(bp_probe_judge_ibs(probe, unit), result->samples, put))
        say(put, "%u samples, %u rounds apart; right address in %u, right fields in %u\n",
            (unsigned)result->samples, (unsigned)result->rounds, (unsigned)result->in_loop,
            (unsigned)result->consistent);
}

void bp_probe_print(const struct bp_probe *probe, void (*put_char)(char character))
{
    const struct bp_judgement whole = bp_probe_judge(probe);

    print_promises(probe, put_char);
    for (unsigned slot = 0; slot < BP_X86_SLOTS; slot++) {
        if (probe->slots >> slot & 1)
            print_counter(probe, slot, put_char);
    }
    print_ibs(probe, BP_IBS_FETCH, put_char);
    print_ibs(probe, BP_IBS_OP, put_char);
    if (probe->pmu.findings & BP_FOUND_TIMER_SAMPLING)
        say(put_char, "timer      offered, to sample cpu-clock by NMI\n");
    for (unsigned erratum = 1; bp_x86_describe_erratum(erratum); erratum <<= 1) {
        if (probe->caps.errata & erratum)
            say(put_char, "erratum    %s\n", bp_x86_describe_erratum(erratum));
    }
    if (whole.verdict == BP_VERDICT_WORKS)
        say(put_char, "\npassed\n");
    else
        say(put_char, "\nFAILED: %s\n", whole.reason);
}
