/* Which event is set against which. */
#include "host/stat/metrics.h"

#include "host/events/names.h"

#define READS(cache, result) BP_CACHE_EVENT(BP_CACHE_##cache, BP_CACHE_READ, BP_CACHE_##result)
#define MISS_RATE(cache, name) \
    BP_TYPE_CACHE, READS(cache, MISS), READS(cache, ACCESS), "% of all " name " accesses"

enum {
    PERCENT = 100,
    KILO = 1000,
    NANOSECONDS_A_SECOND = KILO * KILO * KILO,
};

static const struct ratio {
    enum bp_event_type type;
    uint64_t numerator;
    uint64_t denominator;
    const char *unit;
} ratios[] = {
    {BP_TYPE_HARDWARE, BP_INSTRUCTIONS, BP_CYCLES, "insn per cycle"},
    {BP_TYPE_HARDWARE, BP_CACHE_MISSES, BP_CACHE_REFERENCES, "% of all cache refs"},
    {BP_TYPE_HARDWARE, BP_BRANCH_MISSES, BP_BRANCHES, "% of all branches"},
    {BP_TYPE_HARDWARE, BP_STALLED_FRONTEND, BP_CYCLES, "% frontend cycles idle"},
    {BP_TYPE_HARDWARE, BP_STALLED_BACKEND, BP_CYCLES, "% backend cycles idle"},
    {MISS_RATE(L1D, "L1-dcache")},
    {MISS_RATE(L1I, "L1-icache")},
    {MISS_RATE(LL, "LL-cache")},
    {MISS_RATE(DTLB, "dTLB cache")},
    {MISS_RATE(ITLB, "iTLB cache")},
    {MISS_RATE(BRANCH, "branch")},
};

/* The index of such an event that counted something, or -1. A clock's modes do not matter. */
static int find_event(const struct results *results, const struct section *section,
                      const struct bp_event *wanted)
{
    for (uint32_t i = 0; i < results->event_count; i++) {
        const struct bp_event *event = &results->events[i].event;
        const bool same = event->type == wanted->type && event->config == wanted->config &&
                          ((event->flags ^ wanted->flags) & EVENT_BOTH_MODES) == 0;

        if ((event_is_clock(wanted) ? event_is_clock(event) : same) &&
            section->figures[i].count.value > 0)
            return (int)i;
    }
    return -1;
}

static struct metric ratio_of(const struct results *results, const struct section *section,
                              const struct bp_event *event, double count)
{
    for (const struct ratio *ratio = ratios; ratio < ratios + G_N_ELEMENTS(ratios); ratio++) {
        if (ratio->type != event->type || ratio->numerator != event->config)
            continue;

        const struct bp_event wanted = {event->type, event->flags, .config = ratio->denominator};
        const int other = find_event(results, section, &wanted);

        if (other >= 0)
            return (struct metric){
                .unit = ratio->unit,
                .value = count / (double)section->figures[other].count.value *
                         (ratio->unit[0] == '%' ? PERCENT : 1),
                .decimals = 2,
                .modelled = results->events[other].modelled,
            };
    }
    return (struct metric){};
}

static struct metric rate_of(const struct bp_event *event, double per_nanosecond)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    double value = per_nanosecond * NANOSECONDS_A_SECOND;
    size_t unit = 0;

    if (event->type == BP_TYPE_HARDWARE && event->config == BP_CYCLES)
        return (struct metric){"GHz", per_nanosecond, 3};
    for (; value >= KILO && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= KILO;
    return (struct metric){units[unit], value, 3};
}

struct metric metric_of(const struct results *results, const struct section *section,
                        uint32_t event)
{
    static const struct bp_event any_clock = {BP_TYPE_SOFTWARE, .config = BP_TASK_CLOCK};
    const struct bp_event *what = &results->events[event].event;
    const double count = (double)section->figures[event].count.value;

    if (section->figures[event].count.runs == 0)
        return (struct metric){};
    if (event_is_clock(what) && section->scope != SCOPE_REGION && results->elapsed.value > 0)
        return (struct metric){"CPUs utilized", count / (double)results->elapsed.value, 3};

    const struct metric ratio = ratio_of(results, section, what, count);
    const int clock = find_event(results, section, &any_clock);

    if (ratio.unit || clock < 0 || event_is_clock(what))
        return ratio;
    return rate_of(what, count / (double)section->figures[clock].count.value);
}
