/* A target for tests: the real encoder on real rings, with the reader's side in the test's hands.
 */
#ifndef HOST_STREAM_WRITER_FAKE_H
#define HOST_STREAM_WRITER_FAKE_H

#include "host/stream/run.h"
#include "kernel/counter/buffer.h"

enum {
    FAKE_WRITER_CPUS = 4,
    FAKE_WRITER_EVENTS = 3,
};

struct fake_writer {
    struct bp_control *control;
    struct run *run;
    struct bp_buffer buffers[FAKE_WRITER_CPUS];
};

typedef void fake_block_fn(void *context, const void *block, size_t size);

void fake_writer_start(struct fake_writer *writer, uint32_t cpus, uint32_t ring_size);
void fake_writer_clear(struct fake_writer *writer);

/* Hands over a CPU's sealed blocks and frees them; with `last`, the open one too. */
void fake_writer_pull(struct fake_writer *writer, uint32_t cpu, bool last, fake_block_fn *take,
                      void *context);

#endif
