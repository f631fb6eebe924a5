/* One CPU's caches and TLBs. docs/virtual-pmu.md states the model. */
#ifndef HOST_VPMU_MODEL_MEMORY_H
#define HOST_VPMU_MODEL_MEMORY_H

#include "host/vpmu/model/cache.h"
#include "host/vpmu/model/paging.h"

enum vpmu_side {
    VPMU_DATA,
    VPMU_CODE,
    VPMU_SIDES
};

enum vpmu_source : uint16_t {
    VPMU_FROM_L1,
    VPMU_FROM_L2,
    VPMU_FROM_L3,
    VPMU_FROM_MEMORY,
    VPMU_SOURCES
};

enum vpmu_tlb_result : uint16_t {
    VPMU_TLB_HIT,
    VPMU_TLB_REFILL, /* from the second level */
    VPMU_TLB_WALK,
    VPMU_TLB_RESULTS
};

/* How an access went. All zeros is a hit in both first levels. */
struct vpmu_outcome {
    enum vpmu_source source;
    enum vpmu_tlb_result tlb;
    uint16_t cache_latency;
    uint16_t tlb_latency;
};

/* The first levels of one side. */
struct vpmu_port {
    /*
     * Virtual tags of lines that are the newest of their set, and whose page is in `tlb`. They go
     * by bits within a page, which translation leaves alone, so a line always replaces its set's.
     */
    uint64_t newest[VPMU_PAGE_SIZE / VPMU_LINE_SIZE];
    uint64_t newest_mask;
    struct vpmu_cache l1, tlb, l2_tlb;
    struct vpmu_page *pages; /* saves walks and searches; it is no part of what is modelled */
    uint16_t latencies[VPMU_TLB_RESULTS];
};

struct vpmu_memory {
    struct vpmu_port ports[VPMU_SIDES];
    struct vpmu_cache l2;
    struct vpmu_cache *l3;
    const struct vpmu_geometry *geometry;
    const struct vpmu_guest *guest;
    uint32_t generation; /* of the pages that still hold */
    uint16_t latencies[VPMU_SOURCES];
};

void vpmu_memory_init(struct vpmu_memory *memory, const struct vpmu_geometry *geometry,
                      struct vpmu_cache *l3, const struct vpmu_guest *guest);
void vpmu_memory_destroy(struct vpmu_memory *memory);

/* True only if the access would hit, and change nothing. Nearly all accesses end here. */
static inline bool vpmu_port_is_unmoved(const struct vpmu_port *port, uint64_t address,
                                        unsigned width)
{
    /* The set is the first byte's and the tag the last's, so one that spans two lines fails. */
    return port->newest[address / VPMU_LINE_SIZE & port->newest_mask] ==
           vpmu_line_tag(address + width - 1);
}

/* Accesses the line that holds `address`. */
struct vpmu_outcome vpmu_memory_access(struct vpmu_memory *memory, enum vpmu_side side,
                                       uint64_t address);

/* The page tables have changed. With `empty_tlbs` the modelled TLBs lose their entries too. */
void vpmu_memory_remap(struct vpmu_memory *memory, bool empty_tlbs);

#endif
