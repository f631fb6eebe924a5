/* One CPU's caches and TLBs. docs/virtual-pmu.md states the model. */
#ifndef HOST_VPMU_MODEL_MEMORY_H
#define HOST_VPMU_MODEL_MEMORY_H

#include "host/vpmu/model/cache.h"
#include "host/vpmu/model/paging.h"

#define VPMU_RESIDENT_PAGES 512

enum vpmu_side {
    VPMU_DATA,
    VPMU_CODE,
    VPMU_SIDES
};

enum vpmu_source {
    VPMU_FROM_L1,
    VPMU_FROM_L2,
    VPMU_FROM_L3,
    VPMU_FROM_MEMORY
};

enum vpmu_tlb_result {
    VPMU_TLB_HIT,
    VPMU_TLB_REFILL, /* from the second level */
    VPMU_TLB_WALK
};

/* How an access went. All zeros is a hit in both first levels. */
struct vpmu_outcome {
    uint8_t source; /* enum vpmu_source */
    uint8_t tlb;    /* enum vpmu_tlb_result */
    uint16_t cache_latency;
    uint16_t tlb_latency;
};

/* The first levels of one side. */
struct vpmu_port {
    struct vpmu_cache l1, tlb, l2_tlb;
    /* An index of 4 KiB pages that are in `tlb`, which need not list them all. */
    struct vpmu_resident_page {
        uint64_t last_byte;
        uint64_t displacement; /* from a virtual address to the one that the caches go by */
    } resident[VPMU_RESIDENT_PAGES];
};

struct vpmu_memory {
    struct vpmu_port ports[VPMU_SIDES];
    struct vpmu_cache l2;
    struct vpmu_cache *l3;
    const struct vpmu_geometry *geometry;
    const struct vpmu_guest *guest;
    struct vpmu_translation *translations; /* saves walks; it is no part of what is modelled */
    uint64_t generation;                   /* of the translations that still hold */
};

void vpmu_memory_init(struct vpmu_memory *memory, const struct vpmu_geometry *geometry,
                      struct vpmu_cache *l3, const struct vpmu_guest *guest);
void vpmu_memory_destroy(struct vpmu_memory *memory);

/* True only if the access would hit, and change nothing. Nearly all accesses end here. */
static inline bool vpmu_port_is_unmoved(const struct vpmu_port *port, uint64_t address,
                                        unsigned width)
{
    const struct vpmu_resident_page *page =
        &port->resident[address / VPMU_PAGE_SIZE % VPMU_RESIDENT_PAGES];
    const uint64_t place = address + page->displacement;

    /* The set is the first byte's and the tag the last's, so one that spans two lines fails. */
    return page->last_byte == (address | (VPMU_PAGE_SIZE - 1)) &&
           *vpmu_cache_set(&port->l1, place) == vpmu_line_tag(place + width - 1);
}

/* Accesses the line that holds `address`. */
struct vpmu_outcome vpmu_memory_access(struct vpmu_memory *memory, enum vpmu_side side,
                                       uint64_t address);

/* The page tables have changed. With `empty_tlbs` the modelled TLBs lose their entries too. */
void vpmu_memory_remap(struct vpmu_memory *memory, bool empty_tlbs);

#endif
