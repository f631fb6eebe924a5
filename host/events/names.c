/* The tables of event names, and the way back from an event to its name. */
#include "host/events/names.h"

#include <inttypes.h>
#include <string.h>

#include "hal/amd-ibs/registers.h"
#include "hal/x86/registers.h"

#define CACHE(name, alias, cache, operation, result) \
    {name, alias, BP_TYPE_CACHE,                     \
     BP_CACHE_EVENT(BP_CACHE_##cache, BP_CACHE_##operation, BP_CACHE_##result)}
#define LOADS(name, cache)                              \
    CACHE(name "-loads", nullptr, cache, READ, ACCESS), \
        CACHE(name "-load-misses", nullptr, cache, READ, MISS)
#define STORES(name, cache)                               \
    CACHE(name "-stores", nullptr, cache, WRITE, ACCESS), \
        CACHE(name "-store-misses", nullptr, cache, WRITE, MISS)
#define PREFETCHES(name, cache)                                  \
    CACHE(name "-prefetches", nullptr, cache, PREFETCH, ACCESS), \
        CACHE(name "-prefetch-misses", nullptr, cache, PREFETCH, MISS)

const struct event_symbol event_symbols[] = {
    {"cycles", "cpu-cycles", BP_TYPE_HARDWARE, BP_CYCLES},
    {"instructions", nullptr, BP_TYPE_HARDWARE, BP_INSTRUCTIONS},
    {"cache-references", nullptr, BP_TYPE_HARDWARE, BP_CACHE_REFERENCES},
    {"cache-misses", nullptr, BP_TYPE_HARDWARE, BP_CACHE_MISSES},
    {"branches", "branch-instructions", BP_TYPE_HARDWARE, BP_BRANCHES},
    {"branch-misses", nullptr, BP_TYPE_HARDWARE, BP_BRANCH_MISSES},
    {"bus-cycles", nullptr, BP_TYPE_HARDWARE, BP_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", BP_TYPE_HARDWARE, BP_STALLED_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", BP_TYPE_HARDWARE, BP_STALLED_BACKEND},
    {"ref-cycles", nullptr, BP_TYPE_HARDWARE, BP_REF_CYCLES},

    {"cpu-clock", nullptr, BP_TYPE_SOFTWARE, BP_CPU_CLOCK},
    {"task-clock", nullptr, BP_TYPE_SOFTWARE, BP_TASK_CLOCK},
    {"page-faults", "faults", BP_TYPE_SOFTWARE, BP_PAGE_FAULTS},
    {"context-switches", "cs", BP_TYPE_SOFTWARE, BP_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", BP_TYPE_SOFTWARE, BP_CPU_MIGRATIONS},
    {"minor-faults", nullptr, BP_TYPE_SOFTWARE, BP_MINOR_FAULTS},
    {"major-faults", nullptr, BP_TYPE_SOFTWARE, BP_MAJOR_FAULTS},

    LOADS("L1-dcache", L1D),
    STORES("L1-dcache", L1D),
    PREFETCHES("L1-dcache", L1D),
    LOADS("L1-icache", L1I),
    PREFETCHES("L1-icache", L1I),
    LOADS("LLC", LL),
    STORES("LLC", LL),
    PREFETCHES("LLC", LL),
    LOADS("dTLB", DTLB),
    STORES("dTLB", DTLB),
    PREFETCHES("dTLB", DTLB),
    LOADS("iTLB", ITLB),
    LOADS("branch", BRANCH),
    LOADS("node", NODE),
    STORES("node", NODE),
    PREFETCHES("node", NODE),
    {},
};

static const struct event_term cpu_terms[] = {
    {"event", BP_SELECT_EVENT, BP_SELECT_EVENT_HIGH},
    {"umask", BP_SELECT_UNIT_MASK},
    {"edge", BP_SELECT_EDGE},
    {"inv", BP_SELECT_INVERT},
    {"cmask", BP_SELECT_THRESHOLD},
    {},
};
static const struct event_term op_terms[] = {
    {"cnt_ctl", BP_IBS_OP_COUNT_OPS},
    {"l3missonly", BP_IBS_OP_L3_MISS_ONLY},
    {},
};
static const struct event_term fetch_terms[] = {
    {"rand_en", BP_IBS_FETCH_RANDOMISE},
    {"l3missonly", BP_IBS_FETCH_L3_MISS_ONLY},
    {},
};

const struct event_unit event_units[] = {
    {"cpu", BP_TYPE_RAW, cpu_terms},
    {"ibs_op", BP_TYPE_IBS_OP, op_terms},
    {"ibs_fetch", BP_TYPE_IBS_FETCH, fetch_terms},
    {},
};

const struct event_symbol *event_symbol_named(const char *name)
{
    for (const struct event_symbol *symbol = event_symbols; symbol->name; symbol++) {
        if (strcmp(symbol->name, name) == 0 || g_strcmp0(symbol->alias, name) == 0)
            return symbol;
    }
    return nullptr;
}

char *event_plain_name(const char *name)
{
    g_autofree char *plain = g_strdup(name);
    char *end = plain + strlen(plain);

    while (end > plain && strchr(EVENT_MODIFIERS, end[-1]))
        end--;
    while (end > plain && strchr(":/", end[-1]))
        *--end = '\0';

    const struct event_symbol *symbol = event_symbol_named(plain);

    return g_strdup(symbol ? symbol->name : plain);
}

bool event_is_clock(const struct bp_event *event)
{
    return event->type == BP_TYPE_SOFTWARE &&
           (event->config == BP_CPU_CLOCK || event->config == BP_TASK_CLOCK);
}

bool event_is_ibs(const struct bp_event *event)
{
    return event->type == BP_TYPE_IBS_OP || event->type == BP_TYPE_IBS_FETCH;
}

/* Every term of IBS is one bit. nullptr if the config has a bit that no term sets. */
static char *ibs_name(const struct event_unit *unit, uint64_t config)
{
    g_autoptr(GString) terms = g_string_new(nullptr);

    for (const struct event_term *term = unit->terms; term->name; term++) {
        if (config & term->low)
            g_string_append_printf(terms, "%s%s=1", terms->len ? "," : "", term->name);
        config &= ~term->low;
    }
    return config ? nullptr : g_strdup_printf("%s/%s/", unit->name, terms->str);
}

static char *bare_name(const struct bp_event *event)
{
    char *name = nullptr;

    for (const struct event_symbol *symbol = event_symbols; symbol->name; symbol++) {
        if (symbol->type == event->type && symbol->config == event->config)
            return g_strdup(symbol->name);
    }
    if (event->type == BP_TYPE_RAW)
        return g_strdup_printf("r%" PRIx64, event->config);
    for (const struct event_unit *unit = event_units; unit->name; unit++) {
        if (unit->type == event->type)
            name = ibs_name(unit, event->config);
    }
    return name ? name : g_strdup_printf("%u:0x%" PRIx64, event->type, event->config);
}

char *event_name(const struct bp_event *event)
{
    g_autofree char *name = bare_name(event);
    const unsigned modes = event->flags & EVENT_BOTH_MODES;
    const char *const mode = modes == BP_EVENT_USER ? "u" : modes == BP_EVENT_KERNEL ? "k" : "";
    const char *const precise = event->flags & BP_EVENT_PRECISE ? "p" : "";
    const bool colon = (*mode || *precise) && !g_str_has_suffix(name, "/");

    return g_strconcat(name, colon ? ":" : "", mode, precise, nullptr);
}
