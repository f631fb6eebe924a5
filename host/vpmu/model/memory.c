/* The way of an access through the TLBs and the caches. */
#include "host/vpmu/model/memory.h"

#define TRANSLATIONS (1U << 16)

struct vpmu_translation {
    uint64_t page;
    uint64_t displacement;
    uint64_t generation : 56;
    uint64_t page_shift : 8;
};

static void init_port(struct vpmu_port *port, const struct vpmu_level *l1,
                      const struct vpmu_level *tlb, const struct vpmu_level *l2_tlb)
{
    vpmu_cache_init(&port->l1, l1->size / VPMU_LINE_SIZE, l1->ways);
    vpmu_cache_init(&port->tlb, tlb->size, tlb->ways);
    vpmu_cache_init(&port->l2_tlb, l2_tlb->size, l2_tlb->ways);
}

void vpmu_memory_init(struct vpmu_memory *memory, const struct vpmu_geometry *geometry,
                      struct vpmu_cache *l3, const struct vpmu_guest *guest)
{
    *memory = (struct vpmu_memory){
        .l3 = l3,
        .geometry = geometry,
        .guest = guest,
        .translations = g_new0(struct vpmu_translation, TRANSLATIONS),
        .generation = 1,
    };
    init_port(&memory->ports[VPMU_DATA], &geometry->l1d, &geometry->dtlb, &geometry->l2_dtlb);
    init_port(&memory->ports[VPMU_CODE], &geometry->l1i, &geometry->itlb, &geometry->l2_itlb);
    vpmu_cache_init(&memory->l2, geometry->l2.size / VPMU_LINE_SIZE, geometry->l2.ways);
}

void vpmu_memory_destroy(struct vpmu_memory *memory)
{
    for (unsigned side = 0; side < VPMU_SIDES; side++) {
        vpmu_cache_destroy(&memory->ports[side].l1);
        vpmu_cache_destroy(&memory->ports[side].tlb);
        vpmu_cache_destroy(&memory->ports[side].l2_tlb);
    }
    vpmu_cache_destroy(&memory->l2);
    g_free(memory->translations);
}

static const struct vpmu_translation *translate(struct vpmu_memory *memory, uint64_t address)
{
    const uint64_t page = address / VPMU_PAGE_SIZE;
    struct vpmu_translation *known = &memory->translations[page % TRANSLATIONS];
    struct vpmu_mapping mapping;

    if (known->page == page && known->generation == memory->generation)
        return known;
    /* The access has succeeded, so only a stale entry in QEMU's own TLB makes this fail. */
    const bool mapped = vpmu_translate(memory->guest, address, &mapping);

    known->page = page;
    known->displacement = memory->geometry->physical ? mapping.physical - address : 0;
    known->generation = mapped ? memory->generation : 0;
    known->page_shift = mapping.page_shift;
    return known;
}

/* A TLB's tag has the page's number where a cache's has the line's, and its size below that. */
static uint64_t tlb_tag(uint64_t address, unsigned page_shift)
{
    return (address >> page_shift) * VPMU_LINE_SIZE + page_shift;
}

static void forget_page(struct vpmu_port *port, uint64_t tag)
{
    if (tag % VPMU_LINE_SIZE == VPMU_SHIFT_4K)
        port->resident[tag / VPMU_LINE_SIZE % VPMU_RESIDENT_PAGES].last_byte = 0;
    else if (tag != 0)
        memset(port->resident, 0, sizeof port->resident);
}

/* Returns the page's displacement. */
static uint64_t look_up_page(struct vpmu_memory *memory, enum vpmu_side side, uint64_t address,
                             struct vpmu_outcome *outcome)
{
    const struct vpmu_geometry *geometry = memory->geometry;
    struct vpmu_port *port = &memory->ports[side];
    struct vpmu_resident_page *page =
        &port->resident[address / VPMU_PAGE_SIZE % VPMU_RESIDENT_PAGES];
    const uint64_t last_byte = address | (VPMU_PAGE_SIZE - 1);
    uint64_t evicted;

    if (page->last_byte == last_byte)
        return page->displacement;

    const struct vpmu_translation *translation = translate(memory, address);
    const uint64_t tag = tlb_tag(address, translation->page_shift);

    if (!vpmu_cache_admit(&port->tlb, tag, &evicted)) {
        const struct vpmu_level *l2 = side == VPMU_DATA ? &geometry->l2_dtlb : &geometry->l2_itlb;
        const bool refilled = vpmu_cache_touch(&port->l2_tlb, tag);

        forget_page(port, evicted);
        outcome->tlb = refilled ? VPMU_TLB_REFILL : VPMU_TLB_WALK;
        outcome->tlb_latency = refilled ? l2->latency : geometry->walk_latency;
    }
    *page = (struct vpmu_resident_page){last_byte, translation->displacement};
    return page->displacement;
}

struct vpmu_outcome vpmu_memory_access(struct vpmu_memory *memory, enum vpmu_side side,
                                       uint64_t address)
{
    struct vpmu_outcome outcome = {0};
    const uint64_t tag = vpmu_line_tag(address + look_up_page(memory, side, address, &outcome));

    if (vpmu_cache_touch(&memory->ports[side].l1, tag))
        return outcome;
    if (vpmu_cache_touch(&memory->l2, tag)) {
        outcome.source = VPMU_FROM_L2;
        outcome.cache_latency = memory->geometry->l2.latency;
    } else if (vpmu_cache_touch(memory->l3, tag)) {
        outcome.source = VPMU_FROM_L3;
        outcome.cache_latency = memory->geometry->l3.latency;
    } else {
        outcome.source = VPMU_FROM_MEMORY;
        outcome.cache_latency = memory->geometry->memory_latency;
    }
    return outcome;
}

void vpmu_memory_remap(struct vpmu_memory *memory, bool empty_tlbs)
{
    memory->generation++;
    for (unsigned side = 0; side < VPMU_SIDES; side++) {
        struct vpmu_port *port = &memory->ports[side];

        memset(port->resident, 0, sizeof port->resident);
        if (empty_tlbs) {
            vpmu_cache_empty(&port->tlb);
            vpmu_cache_empty(&port->l2_tlb);
        }
    }
}
