/* Pushes the kernel's records into the stream. */
#ifndef HOST_PERFDATA_DELIVER_H
#define HOST_PERFDATA_DELIVER_H

#include "host/perfdata/decode.h"
#include "host/perfdata/kernel.h"
#include "host/stream/stream.h"

struct perfdata_delivery {
    const struct perfdata_description *description;
    struct stream *stream;
    struct totals *totals;
    struct perfdata_kernel kernel;
    bool chains;
    uint64_t time;
    struct record sample;
    struct perfdata_chain chain;
};

void perfdata_delivery_init(struct perfdata_delivery *delivery,
                            const struct perfdata_description *description, struct stream *stream,
                            struct images *images);

void perfdata_deliver(struct perfdata_delivery *delivery, const uint8_t *raw);

#endif
