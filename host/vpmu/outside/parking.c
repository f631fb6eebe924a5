/* A set-associative table of counted links. */
#include "host/vpmu/outside/parking.h"

#include <glib.h>

#include "host/vpmu/outside/hash.h"

enum {
    SET_BITS = 15,
    WAYS = 4,
    /* Calls that never return would otherwise make a chain grow without end. */
    DEPTH_MAX = 1 << 16,
};

struct bay {
    struct parked_link *parked;
    uint64_t space;
};

/* The latest of a set comes first. */
struct parking {
    struct bay sets[1 << SET_BITS][WAYS];
};

struct parked_link *parked_link_ref(struct parked_link *parked)
{
    if (parked)
        parked->users++;
    return parked;
}

void parked_link_unref(struct parked_link *parked)
{
    while (parked && --parked->users == 0) {
        struct parked_link *outer = parked->outer;

        g_free(parked);
        parked = outer;
    }
}

struct parking *parking_new(void)
{
    return g_new0(struct parking, 1);
}

void parking_free(struct parking *parking)
{
    for (size_t set = 0; set < G_N_ELEMENTS(parking->sets); set++) {
        for (unsigned way = 0; way < WAYS; way++)
            parked_link_unref(parking->sets[set][way].parked);
    }
    g_free(parking);
}

static struct bay *set_of(struct parking *parking, const struct call_link *key, uint64_t space)
{
    return parking
        ->sets[hash_words(key->kind == LINK_CALL ? key->pc : 0, key->sp, space, SET_BITS)];
}

/* WAYS if the set has no such link. */
static unsigned way_of(const struct bay *set, const struct call_link *key, uint64_t space)
{
    for (unsigned way = 0; way < WAYS && set[way].parked; way++) {
        const struct call_link *link = &set[way].parked->link;

        if (set[way].space == space && link->sp == key->sp && link->kind == key->kind &&
            (key->kind == LINK_ENTRY || link->pc == key->pc))
            return way;
    }
    return WAYS;
}

static void list(struct parking *parking, struct parked_link *parked, uint64_t space)
{
    struct bay *set = set_of(parking, &parked->link, space);
    const unsigned found = way_of(set, &parked->link, space);
    const unsigned way = MIN(found, WAYS - 1);

    parked_link_unref(set[way].parked);
    memmove(set + 1, set, way * sizeof *set);
    set[0] = (struct bay){parked_link_ref(parked), space};
}

struct parked_link *parking_add(struct parking *parking, const struct call_link *link,
                                struct parked_link *outer, uint64_t space)
{
    struct parked_link *parked = g_new(struct parked_link, 1);

    if (outer && outer->depth == DEPTH_MAX)
        g_clear_pointer(&outer, parked_link_unref);
    *parked = (struct parked_link){*link, outer, 1, outer ? outer->depth + 1 : 1};
    list(parking, parked, space);
    /* A forked child first runs by returning from its parent's system call. */
    if (link->kind == LINK_ENTRY && space != PARKING_ANY_SPACE)
        list(parking, parked, PARKING_ANY_SPACE);
    return parked;
}

struct parked_link *parking_find(struct parking *parking, enum link_kind kind, uint64_t pc,
                                 uint64_t sp, uint64_t space)
{
    const struct call_link key = {.pc = pc, .sp = sp, .kind = kind};
    const struct bay *set = set_of(parking, &key, space);
    const unsigned way = way_of(set, &key, space);

    return way < WAYS ? set[way].parked : NULL;
}
