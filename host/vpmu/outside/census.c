/*
 * A block's runs are counted in a small cache. What that evicts goes to a table of blocks, and only
 * in the end is each block taken apart into its instructions.
 */
#include "host/vpmu/outside/census.h"

#include "host/base/intern.h"
#include "host/vpmu/outside/hash.h"

enum {
    CACHE_BITS = 13,
    /* A function that calls itself from two places has a path for each call that it makes. */
    PATHS_APART = 1 << 15,
    ENTRIES_MAX = 1 << 21,
};

/* The keys have no padding. */
struct step {
    uint64_t pc;
    const struct outside_origin *origin;
    uint32_t outer; /* a path */
    uint16_t reach;
    uint8_t kind;
    uint8_t mode : 7;
    uint8_t interrupt : 1;
};

struct site {
    struct step leaf;
    struct guest_space *space;
};

struct visit {
    const struct vpmu_block *block;
    uint64_t address;
    struct guest_space *space;
    uint64_t path;
};

struct cached_visit {
    struct visit visit;
    uint64_t runs[2]; /* by whether control went away */
};

struct census {
    struct cached_visit cache[1 << CACHE_BITS];
    struct intern *visits; /* values are as `runs` */
    struct intern *sites;  /* values are a count of each event */
    struct intern *paths;  /* a path is the id of its innermost step, plus one */
    bool folded;
    uint32_t event_count;
    struct census_event events[BP_EVENT_CODES];
};

struct census *census_new(const struct census_event *events, uint32_t count)
{
    struct census *census = g_new0(struct census, 1);

    census->visits = intern_new(sizeof census->cache->runs);
    census->sites = intern_new(count * sizeof(uint64_t));
    census->paths = intern_new(sizeof(uint32_t));
    census->event_count = count;
    memcpy(census->events, events, count * sizeof *events);
    return census;
}

void census_free(struct census *census)
{
    intern_free(census->visits);
    intern_free(census->sites);
    intern_free(census->paths);
    g_free(census);
}

static struct step step_of(const struct call_link *link, uint32_t outer)
{
    return (struct step){link->pc,   link->origin, outer,          link->reach,
                         link->kind, link->mode,   link->interrupt};
}

static struct call_link link_of(const struct step *step)
{
    return (struct call_link){step->pc,
                              0,
                              step->origin,
                              step->reach,
                              step->kind,
                              step->mode,
                              .interrupt = step->interrupt};
}

static const struct step *innermost(const struct census *census, uint32_t path)
{
    return intern_key(census->paths, path - 1);
}

/* The outer path that has the same call already, or 0. */
static uint32_t find_recursion(const struct census *census, const struct step *step)
{
    uint32_t path = step->outer;

    while (path && innermost(census, path)->pc != step->pc)
        path = innermost(census, path)->outer;
    return path;
}

static uint32_t extend(struct census *census, uint32_t outer, const struct call_link *link)
{
    const struct step step = step_of(link, outer);
    const uint32_t again = link->kind == LINK_CALL && intern_count(census->paths) >= PATHS_APART
                               ? find_recursion(census, &step)
                               : 0;

    census->folded |= again != 0;
    return again ? again : intern_add(census->paths, &step, sizeof step) + 1;
}

uint32_t census_number_path(struct census *census, struct tracker *tracker)
{
    struct call_link *link = tracker->top;

    /* Mostly, the links up to the last call have their numbers. */
    if (link->kind == LINK_NONE)
        return 0;
    if (link != tracker->links && (link[-1].path || link[-1].kind == LINK_NONE))
        return link->path = extend(census, link[-1].path, link);

    g_autoptr(GPtrArray) unnumbered = g_ptr_array_new();
    struct tracker_walk walk = tracker_walk(tracker);

    while ((link = tracker_next(&walk)) && !link->path)
        g_ptr_array_add(unnumbered, link);

    uint32_t path = link ? link->path : 0;

    for (guint i = unnumbered->len; i-- > 0;) {
        link = unnumbered->pdata[i];
        path = link->path = extend(census, path, link);
    }
    return tracker->top->path = path;
}

static uint64_t *counts_at(struct census *census, struct census_context context,
                           const struct call_link *leaf)
{
    const struct site site = {step_of(leaf, context.path), context.space};

    return intern_value(census->sites, intern_add(census->sites, &site, sizeof site));
}

void census_add(struct census *census, struct census_context context, const struct call_link *leaf,
                uint32_t event, uint64_t amount)
{
    counts_at(census, context, leaf)[event] += amount;
}

static void add_runs(const struct census *census, uint64_t *sums, enum vpmu_mode mode,
                     vpmu_counts counts, uint64_t runs)
{
    for (uint32_t i = 0; i < census->event_count; i++) {
        const struct census_event *event = &census->events[i];

        if (event->event < VPMU_STATIC_EVENTS && (event->modes & VPMU_IN(mode)))
            sums[i] += runs * counts[event->event] * event->scale;
    }
}

void census_add_static(struct census *census, struct census_context context,
                       const struct call_link *leaf, vpmu_counts counts)
{
    add_runs(census, counts_at(census, context, leaf), leaf->mode, counts, 1);
}

static void evict(struct census *census, struct cached_visit *cached)
{
    if (cached->visit.block) {
        uint64_t *runs = intern_value(
            census->visits, intern_add(census->visits, &cached->visit, sizeof cached->visit));

        runs[false] += cached->runs[false];
        runs[true] += cached->runs[true];
    }
    *cached = (struct cached_visit){};
}

void census_add_block(struct census *census, struct census_context context,
                      const struct vpmu_block *block, uint64_t address, bool away)
{
    struct cached_visit *cached = &census->cache[hash_words(0, context.path, address, CACHE_BITS)];
    const struct visit *visit = &cached->visit;

    if (G_UNLIKELY(visit->block != block || visit->address != address ||
                   visit->space != context.space || visit->path != context.path)) {
        evict(census, cached);
        cached->visit = (struct visit){block, address, context.space, context.path};
    }
    cached->runs[away]++;
}

static void take_apart(struct census *census, const struct visit *visit, const uint64_t *runs)
{
    const struct census_context context = {visit->space, (uint32_t)visit->path};
    const struct vpmu_block *block = visit->block;

    for (unsigned i = 0; i < block->length; i++) {
        const struct vpmu_instruction *instruction = &block->instructions[i];
        const struct call_link leaf = {visit->address + instruction->offset, .origin = block->note,
                                       .mode = block->mode};
        uint64_t *sums = counts_at(census, context, &leaf);
        const bool last = i + 1 == block->length;

        add_runs(census, sums, leaf.mode, vpmu_instruction_counts(instruction, false), runs[false]);
        add_runs(census, sums, leaf.mode, vpmu_instruction_counts(instruction, last), runs[true]);
    }
}

void census_settle(struct census *census)
{
    for (size_t i = 0; i < G_N_ELEMENTS(census->cache); i++)
        evict(census, &census->cache[i]);
    for (uint32_t id = 0; id < intern_count(census->visits); id++)
        take_apart(census, intern_key(census->visits, id), intern_value(census->visits, id));
    intern_free(census->visits);
    census->visits = intern_new(sizeof census->cache->runs);
}

bool census_is_full(const struct census *census)
{
    return intern_count(census->visits) + intern_count(census->sites) > ENTRIES_MAX;
}

bool census_has_folded(const struct census *census)
{
    return census->folded;
}

static void begin_site(const struct census *census, const struct site *site,
                       struct sample_writer *writer, bool chains)
{
    struct call_link link = link_of(&site->leaf);

    writer->space = site->space;
    sample_writer_begin(writer, &link, chains);
    for (uint32_t path = site->leaf.outer; path; path = innermost(census, path)->outer) {
        link = link_of(innermost(census, path));
        if (!sample_writer_add(writer, &link))
            break;
    }
}

static void write_site(const struct census *census, uint32_t id, struct sample_writer *writer,
                       bool chains)
{
    const uint64_t *counts = intern_value(census->sites, id);
    bool begun = false;

    for (uint32_t event = 0; event < census->event_count; event++) {
        if (counts[event] == 0)
            continue;
        if (!begun)
            begin_site(census, intern_key(census->sites, id), writer, chains);
        begun = true;
        writer->sample.event = event;
        writer->sample.period = counts[event];
        sample_writer_finish(writer);
    }
}

/* A page that was absent when a fetch from it faulted has no origin in that chain. It ran later. */
static void state_maps(const struct census *census, struct sample_writer *writer)
{
    for (uint32_t id = 0; id < intern_count(census->sites); id++) {
        const struct site *site = intern_key(census->sites, id);
        const struct call_link leaf = link_of(&site->leaf);

        if (leaf.mode == VPMU_USER)
            guest_spaces_map_leaf(writer->spaces, writer->outlet, site->space, &leaf);
    }
}

uint32_t census_empty(struct census *census, struct sample_writer *writer, bool chains)
{
    census_settle(census);

    const uint32_t places = intern_count(census->sites);

    if (writer && chains)
        state_maps(census, writer);
    for (uint32_t id = 0; writer && id < places; id++)
        write_site(census, id, writer, chains);
    intern_free(census->sites);
    census->sites = intern_new(census->event_count * sizeof(uint64_t));
    return places;
}
