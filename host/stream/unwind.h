/* Makes a sample's frames from the contexts of its chain. */
#ifndef HOST_STREAM_UNWIND_H
#define HOST_STREAM_UNWIND_H

#include "host/stream/ibs.h"
#include "host/stream/resolver.h"
#include "host/stream/stream.h"

enum {
    FRAMES_MAX = 8192
};

/* Fills in up to FRAMES_MAX, innermost first, and returns how many. */
uint32_t unwind(struct resolver *resolver, const struct ibs_cpu *cpu,
                const struct sample_record *sample, struct frame *frames);

/* Makes no frames, and only marks their images as used. */
void unwind_images(struct resolver *resolver, const struct sample_record *sample);

#endif
