/* A probe as text, with no C library, so that a target can print it on its own console. */
#include <stdarg.h>

#include "hal/x86/counters.h"
#include "hal/x86/hardware.h"
#include "hal/x86/probe.h"

static void put(const struct bp_printer *out, char character)
{
    out->put(out->context, character);
}

static void put_text(const struct bp_printer *out, const char *text, size_t limit)
{
    for (size_t i = 0; i < limit && text[i] != '\0'; i++)
        put(out, text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
}

static void put_digits(const struct bp_printer *out, unsigned number, unsigned base)
{
    if (number >= base)
        put_digits(out, number / base, base);
    put(out, "0123456789ABCDEF"[number % base]);
}

/* Knows %u, %X and %s. */
static __attribute__((format(printf, 2, 3))) void say(const struct bp_printer *out,
                                                      const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    for (; *format != '\0'; format++) {
        if (*format != '%')
            put(out, *format);
        else if (*++format == 's')
            put_text(out, va_arg(arguments, const char *), SIZE_MAX);
        else
            put_digits(out, va_arg(arguments, unsigned), *format == 'X' ? 16 : 10);
    }
    va_end(arguments);
}

static void print_promises(const struct bp_probe *probe, const struct bp_printer *out)
{
    const struct bp_x86_caps *caps = &probe->caps;

    say(out, "CPU        ");
    put_text(out, probe->pmu.vendor, sizeof probe->pmu.vendor);
    say(out, ", family %Xh, model %Xh, stepping %u%s%s\nbrand      ", caps->family, caps->model,
        caps->stepping, caps->features & BP_X86_HYBRID ? ", hybrid" : "",
        caps->features & BP_X86_HYPERVISOR ? ", under a hypervisor" : "");
    put_text(out, probe->pmu.brand, sizeof probe->pmu.brand);

    say(out, "\npromised   %u counters", caps->counters);
    if (caps->counters)
        say(out, " of %u bits", caps->counter_bits);
    if (caps->intel_version)
        say(out, ", Intel's version %u", caps->intel_version);
    if (caps->features & BP_X86_PERFMON_V2)
        say(out, ", PerfMonV2");
    if (caps->ibs)
        say(out, "; IBS with capabilities 0x%X", (unsigned)caps->ibs);
    say(out, "\n\n");
}

/* Returns whether the line goes on with what was measured. */
static bool print_verdict(struct bp_judgement judgement, bool measured,
                          const struct bp_printer *out)
{
    if (judgement.verdict == BP_VERDICT_WORKS)
        say(out, "ok      ");
    else
        say(out, "%s  %s%s", judgement.verdict == BP_VERDICT_ABSENT ? "absent" : "FAILED",
            judgement.reason, measured ? ": " : "");
    if (!measured)
        put(out, '\n');
    return measured;
}

static void print_counter(const struct bp_probe *probe, unsigned slot, const struct bp_printer *out)
{
    const struct bp_probe_counter *result = &probe->counters[slot];

    say(out, bp_x86_is_fixed(slot) ? "fixed %u    " : "counter %u  ", slot % BP_X86_MAX_COUNTERS);
    if (!print_verdict(bp_probe_judge_counter(probe, slot), !result->finding, out))
        return;
    say(out, "%u bits; %u ", (unsigned)result->width, (unsigned)result->count);
    if (bp_x86_counts_cycles(slot))
        say(out, "cycles");
    else
        say(out, "of %u instructions", BP_PROBE_ROUNDS * BP_X86_LOOP_INSTRUCTIONS);
    say(out, ", %u as user; %u NMI%s on overflow\n", (unsigned)result->filtered,
        (unsigned)result->nmis, result->nmis == 1 ? "" : "s");
}

static void print_ibs(const struct bp_probe *probe, enum bp_ibs_unit unit,
                      const struct bp_printer *out)
{
    const struct bp_probe_ibs *result = &probe->ibs[unit];

    say(out, unit == BP_IBS_OP ? "ibs_op     " : "ibs_fetch  ");
    if (print_verdict(bp_probe_judge_ibs(probe, unit), result->samples, out))
        say(out, "%u samples, %u rounds apart; right address in %u, right fields in %u\n",
            (unsigned)result->samples, (unsigned)result->rounds, (unsigned)result->in_loop,
            (unsigned)result->consistent);
}

void bp_probe_write(const struct bp_probe *probe, const struct bp_printer *out)
{
    const struct bp_judgement whole = bp_probe_judge(probe);

    print_promises(probe, out);
    for (unsigned slot = 0; slot < BP_X86_SLOTS; slot++) {
        if (probe->slots >> slot & 1)
            print_counter(probe, slot, out);
    }
    print_ibs(probe, BP_IBS_FETCH, out);
    print_ibs(probe, BP_IBS_OP, out);
    if (probe->pmu.findings & BP_FOUND_TIMER_SAMPLING)
        say(out, "timer      offered, to sample cpu-clock by NMI\n");
    for (unsigned erratum = 1; bp_x86_describe_erratum(erratum); erratum <<= 1) {
        if (probe->caps.errata & erratum)
            say(out, "erratum    %s\n", bp_x86_describe_erratum(erratum));
    }
    if (whole.verdict == BP_VERDICT_WORKS)
        say(out, "\npassed\n");
    else
        say(out, "\nFAILED: %s\n", whole.reason);
}

static void put_on_console(void *context, char character)
{
    const struct bp_port *port = context;

    port->put_char(character);
}

void bp_probe_print(const struct bp_probe *probe, void (*put_char)(char character))
{
    struct bp_port port = {.put_char = put_char};

    bp_probe_write(probe, &(struct bp_printer){put_on_console, &port});
}
