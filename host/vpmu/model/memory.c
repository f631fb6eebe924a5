/* The way of an access through the TLBs and the caches. */
#include "host/vpmu/model/memory.h"

constexpr uint32_t KNOWN_PAGES = 1U << 15;

enum residence {
    UNKNOWN, /* always, for part of a large page: another part may have come in */
    IN_TLB,
    EVICTED
};

/* What is known of 4 KiB of virtual addresses. */
struct vpmu_page {
    uint64_t number;
    uint64_t displacement; /* from a virtual address to the one that the caches go by */
    uint64_t slots;        /* a bit for each of the port's `newest` that may be of this page */
    uint32_t generation;
    uint8_t shift;
    uint8_t residence;
};

static void init_port(struct vpmu_port *port, const struct vpmu_level *l1,
                      const struct vpmu_level *tlb, const struct vpmu_level *l2_tlb,
                      uint32_t walk_latency)
{
    port->latencies[VPMU_TLB_REFILL] = l2_tlb->latency;
    port->latencies[VPMU_TLB_WALK] = walk_latency;
    vpmu_cache_init(&port->l1, l1->size / VPMU_LINE_SIZE, l1->ways);
    vpmu_cache_init(&port->tlb, tlb->size, tlb->ways);
    vpmu_cache_init(&port->l2_tlb, l2_tlb->size, l2_tlb->ways);
    port->pages = g_new0(struct vpmu_page, KNOWN_PAGES);
    port->newest_mask = port->l1.set_mask % G_N_ELEMENTS(port->newest);
}

void vpmu_memory_init(struct vpmu_memory *memory, const struct vpmu_geometry *geometry,
                      struct vpmu_cache *l3, const struct vpmu_guest *guest)
{
    *memory = (struct vpmu_memory){
        .l3 = l3,
        .geometry = geometry,
        .guest = guest,
        .generation = 1,
        .latencies = {0, geometry->l2.latency, geometry->l3.latency, geometry->memory_latency},
    };
    init_port(&memory->ports[VPMU_DATA], &geometry->l1d, &geometry->dtlb, &geometry->l2_dtlb,
              geometry->walk_latency);
    init_port(&memory->ports[VPMU_CODE], &geometry->l1i, &geometry->itlb, &geometry->l2_itlb,
              geometry->walk_latency);
    vpmu_cache_init(&memory->l2, geometry->l2.size / VPMU_LINE_SIZE, geometry->l2.ways);
}

void vpmu_memory_destroy(struct vpmu_memory *memory)
{
    for (unsigned side = 0; side < VPMU_SIDES; side++) {
        vpmu_cache_destroy(&memory->ports[side].l1);
        vpmu_cache_destroy(&memory->ports[side].tlb);
        vpmu_cache_destroy(&memory->ports[side].l2_tlb);
        g_free(memory->ports[side].pages);
    }
    vpmu_cache_destroy(&memory->l2);
}

static void forget_newest(struct vpmu_port *port)
{
    memset(port->newest, 0, sizeof port->newest);
}

static G_GNUC_NO_INLINE void learn_page(const struct vpmu_memory *memory, struct vpmu_page *page,
                                        uint64_t address)
{
    struct vpmu_mapping mapping;
    /* The access has succeeded, so only a stale entry in QEMU's own TLB makes this fail. */
    const bool mapped = vpmu_translate(memory->guest, address, &mapping);

    *page = (struct vpmu_page){
        .number = address / VPMU_PAGE_SIZE,
        .displacement = memory->geometry->physical ? mapping.physical - address : 0,
        .slots = UINT64_MAX, /* it may have been known before */
        .generation = mapped ? memory->generation : 0,
        .shift = mapping.page_shift,
    };
}

/* A TLB's tag has the page's number where a cache's has the line's, and its size below that. */
static uint64_t tlb_tag(uint64_t address, unsigned page_shift)
{
    return (address >> page_shift) * VPMU_LINE_SIZE + page_shift;
}

static void note_eviction(struct vpmu_port *port, uint64_t tag)
{
    const uint64_t number = tag / VPMU_LINE_SIZE;
    struct vpmu_page *page = &port->pages[number % KNOWN_PAGES];

    if (tag % VPMU_LINE_SIZE != VPMU_SHIFT_4K || page->number != number) {
        forget_newest(port);
        return;
    }
    if (page->residence == IN_TLB)
        page->residence = EVICTED;
    for (; page->slots; page->slots &= page->slots - 1) {
        uint64_t *line = &port->newest[__builtin_ctzll(page->slots)];

        *line = *line / VPMU_PAGE_SIZE == number ? 0 : *line;
    }
}

static G_GNUC_NO_INLINE enum vpmu_tlb_result look_up_page(struct vpmu_port *port,
                                                          struct vpmu_page *page)
{
    const uint64_t tag = tlb_tag(page->number * VPMU_PAGE_SIZE, page->shift);
    const bool hit = page->residence == UNKNOWN && vpmu_cache_holds(&port->tlb, tag);

    if (page->shift == VPMU_SHIFT_4K)
        page->residence = IN_TLB;
    if (hit)
        return VPMU_TLB_HIT;
    note_eviction(port, vpmu_cache_push(&port->tlb, tag));
    return vpmu_cache_touch(&port->l2_tlb, tag) ? VPMU_TLB_REFILL : VPMU_TLB_WALK;
}

/* L3's tags outgrow the host's own caches, and a guest that misses mostly goes on to a neighbour.
 */
static bool touch_l3(struct vpmu_cache *l3, uint64_t tag)
{
    vpmu_cache_prefetch(l3, tag + VPMU_LINE_SIZE);
    vpmu_cache_prefetch(l3, tag - VPMU_LINE_SIZE);
    return vpmu_cache_touch(l3, tag);
}

static enum vpmu_source look_up_line(struct vpmu_memory *memory, struct vpmu_port *port,
                                     uint64_t tag)
{
    if (vpmu_cache_touch(&port->l1, tag))
        return VPMU_FROM_L1;
    if (vpmu_cache_touch(&memory->l2, tag))
        return VPMU_FROM_L2;
    return touch_l3(memory->l3, tag) ? VPMU_FROM_L3 : VPMU_FROM_MEMORY;
}

struct vpmu_outcome vpmu_memory_access(struct vpmu_memory *memory, enum vpmu_side side,
                                       uint64_t address)
{
    struct vpmu_port *port = &memory->ports[side];
    struct vpmu_page *page = &port->pages[address / VPMU_PAGE_SIZE % KNOWN_PAGES];
    const unsigned slot = address / VPMU_LINE_SIZE & port->newest_mask;

    if (page->number != address / VPMU_PAGE_SIZE || page->generation != memory->generation)
        learn_page(memory, page, address);

    const enum vpmu_tlb_result tlb =
        page->residence == IN_TLB ? VPMU_TLB_HIT : look_up_page(port, page);

    page->slots |= 1ULL << slot;
    port->newest[slot] = vpmu_line_tag(address);

    const enum vpmu_source source =
        look_up_line(memory, port, vpmu_line_tag(address + page->displacement));

    return (struct vpmu_outcome){source, tlb, memory->latencies[source], port->latencies[tlb]};
}

void vpmu_memory_remap(struct vpmu_memory *memory, bool empty_tlbs)
{
    memory->generation++;
    for (unsigned side = 0; side < VPMU_SIDES; side++) {
        struct vpmu_port *port = &memory->ports[side];

        forget_newest(port);
        if (empty_tlbs) {
            vpmu_cache_empty(&port->tlb);
            vpmu_cache_empty(&port->l2_tlb);
        }
    }
}
