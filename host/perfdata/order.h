/*
 * Puts records in time order. perf writes each CPU's buffer in turn, so a file is long sorted
 * stretches: they are merged where they lie. Records of equal time keep the order of the file.
 */
#ifndef HOST_PERFDATA_ORDER_H
#define HOST_PERFDATA_ORDER_H

#include "host/perfdata/description.h"
#include "host/perfdata/source.h"

struct perfdata_stretch {
    uint64_t time; /* of the record at `next` */
    uint64_t serial;
    const uint8_t *next;
    const uint8_t *end;
    struct perfdata_chunk *chunk;
};

struct perfdata_order {
    const struct perfdata_description *description;
    GArray *heap;                    /* struct perfdata_stretch, the earliest first */
    struct perfdata_stretch growing; /* not in the heap yet; has no chunk if there is none */
    uint64_t growing_time;           /* of its last record */
    uint64_t serial;
};

void perfdata_order_init(struct perfdata_order *order,
                         const struct perfdata_description *description);
void perfdata_order_clear(struct perfdata_order *order);

void perfdata_order_add(struct perfdata_order *order, const uint8_t *record, uint64_t time,
                        struct perfdata_chunk *chunk);

/* The earliest record unless it is after `limit`, or nullptr. It is good until it is dropped. */
const uint8_t *perfdata_order_first(struct perfdata_order *order, uint64_t limit);
void perfdata_order_drop_first(struct perfdata_order *order);

/* Its own bytes, without the chunks that it holds. */
size_t perfdata_order_memory(const struct perfdata_order *order);

#endif
