/* A set-associative table of counted links. */
#include "host/vpmu/outside/parking.h"

#include <glib.h>

#include "host/vpmu/outside/hash.h"

constexpr uint64_t PARENTS = PARKING_KERNEL - 1; /* in place of a space */

enum {
    SET_BITS = 14,
    WAYS = 8,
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
    const bool by_pc = key->kind == LINK_CALL || space == PARENTS;

    return parking->sets[hash_words(by_pc ? key->pc : 0, key->sp, space, SET_BITS)];
}

static bool holds(const struct bay *bay, const struct call_link *key, uint64_t space)
{
    const struct call_link *link = bay->parked ? &bay->parked->link : nullptr;

    return link && bay->space == space && link->sp == key->sp && link->kind == key->kind &&
           (link->pc == key->pc || (key->kind != LINK_CALL && space != PARENTS));
}

/* A place has one chain in each space, but any number of parents. */
void parking_list(struct parking *parking, struct parked_link *parked, uint64_t space)
{
    struct bay *set = set_of(parking, &parked->link, space);
    unsigned way = 0;

    while (way < WAYS - 1 &&
           !(holds(&set[way], &parked->link, space) &&
             (space != PARENTS || set[way].parked->signature == parked->signature)))
        way++;
    parked_link_ref(parked);
    parked_link_unref(set[way].parked);
    memmove(set + 1, set, way * sizeof *set);
    set[0] = (struct bay){parked, space};
}

struct parked_link *parking_add(struct parking *parking, const struct call_link *link,
                                struct parked_link *outer, uint64_t space)
{
    const bool from_user = link->kind == LINK_ENTRY && link->mode == VPMU_USER;
    struct parked_link *parked = g_new(struct parked_link, 1);

    if (outer && outer->depth == DEPTH_MAX)
        g_clear_pointer(&outer, parked_link_unref);

    const struct parked_link *below =
        outer ? outer : &(struct parked_link){.owner = PARKING_KERNEL};

    *parked = (struct parked_link){
        .link = *link,
        .outer = outer,
        .users = 1,
        .depth = below->depth + 1,
        .signature = below->signature * HASH_FACTOR + link->pc,
        .owner = from_user ? space : below->owner,
    };
    parking_list(parking, parked, space);
    if (from_user)
        parking_list(parking, parked, PARENTS);
    return parked;
}

static struct parked_link *find(struct parking *parking, struct call_link key, uint64_t space,
                                unsigned n)
{
    const struct bay *set = set_of(parking, &key, space);

    for (unsigned way = 0; way < WAYS; way++) {
        if (holds(&set[way], &key, space) && n-- == 0)
            return set[way].parked;
    }
    return nullptr;
}

struct parked_link *parking_find(struct parking *parking, enum link_kind kind, uint64_t pc,
                                 uint64_t sp, uint64_t space)
{
    return find(parking, (struct call_link){pc, sp, .kind = kind}, space, 0);
}

struct parked_link *parking_find_parent(struct parking *parking, uint64_t pc, uint64_t sp,
                                        unsigned n)
{
    return find(parking, (struct call_link){pc, sp, .kind = LINK_ENTRY}, PARENTS, n);
}
