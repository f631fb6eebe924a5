/* Sets up rings for the encoder, and reads them as a link would. */
#include "host/stream/writer_fake.h"

void fake_writer_start(struct fake_writer *writer, uint32_t cpus, uint32_t ring_size)
{
    const struct bp_target target = {.clock_hz = 1000000000, .cpus = cpus};
    const struct bp_settings settings = {BP_STREAM | BP_CHAINS, FAKE_WRITER_EVENTS};
    const struct bp_event events[FAKE_WRITER_EVENTS] = {
        {.period = 1}, {.period = 2}, {.period = 3}};

    writer->control = g_malloc0(BP_AREA_SIZE(cpus, ring_size));
    if (!bp_control_init(writer->control, BP_AREA_SIZE(cpus, ring_size), &target, 1))
        g_assert_not_reached();
    bp_control_assign(writer->control, &settings, events);
    writer->run = run_from_control(writer->control);
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        bp_buffer_reset(&writer->buffers[cpu], writer->control, cpu, 0, nullptr);
}

void fake_writer_clear(struct fake_writer *writer)
{
    run_free(writer->run);
    g_free(writer->control);
}

void fake_writer_pull(struct fake_writer *writer, uint32_t cpu, bool last, fake_block_fn *take,
                      void *context)
{
    const struct bp_geometry *geometry = &writer->control->geometry;
    struct bp_ring *ring = bp_ring_of(writer->control, cpu);

    for (; ring->tail != ring->head + last; ring->tail++)
        take(context, (uint8_t *)ring + bp_block_offset(geometry, ring->tail),
             geometry->block_size);
}
