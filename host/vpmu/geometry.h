/* The sizes and latencies of what is modelled, and the keys that set them. */
#ifndef HOST_VPMU_GEOMETRY_H
#define HOST_VPMU_GEOMETRY_H

#include <glib.h>
#include <stdint.h>

constexpr uint32_t VPMU_LINE_SIZE = 64;

/* A cache, whose size is in bytes, or a TLB, whose size is in entries. Size 0: there is none. */
struct vpmu_level {
    uint32_t size;
    uint32_t ways;
    uint32_t latency; /* cycles that an access costs when it ends here; 0 in a first level */
};

struct vpmu_geometry {
    struct vpmu_level l1i, l1d, l2, l3;
    struct vpmu_level itlb, dtlb, l2_itlb, l2_dtlb;
    uint32_t physical; /* 1: caches go by physical address; 0: by virtual */
    uint32_t memory_latency;
    uint32_t walk_latency;
    uint32_t branch_counters, branch_history, branch_targets, return_stack;
    uint32_t mispredict_latency;
};

/* A plain modern CPU, for whatever a model leaves unsaid. */
void vpmu_geometry_init(struct vpmu_geometry *geometry);

/* `value` is a number, which may end in K or M. */
bool vpmu_geometry_set(struct vpmu_geometry *geometry, const char *key, const char *value,
                       GError **error);

/* Appends the [geometry] of a model's file, with every key. */
void vpmu_geometry_write(const struct vpmu_geometry *geometry, GString *text);

/* Checks what no single key can: that sizes and ways fit together. */
bool vpmu_geometry_check(const struct vpmu_geometry *geometry, GError **error);

#endif
