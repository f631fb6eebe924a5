/* A target's shared area, for both sides of the link protocol. */
#ifndef QEMU_TESTS_FUZZ_AREA_H
#define QEMU_TESTS_FUZZ_AREA_H

#include <glib.h>

#include "kernel/counter/buffer.h"

/* Two CPUs in mid-measurement, each with a sealed block and an open one. Free it with g_free(). */
static inline struct bp_control *area_new(void)
{
    const struct bp_target target = {.clock_hz = 1, .cpus = 2};
    const size_t size = BP_AREA_SIZE(target.cpus, BP_RING_MIN);
    struct bp_control *control = g_malloc0(size);

    g_assert(bp_control_init(control, size, &target, 1));
    bp_control_assign(control, &(struct bp_settings){.event_count = 1}, &(struct bp_event){});
    for (uint32_t cpu = 0; cpu < target.cpus; cpu++) {
        struct bp_buffer buffer;

        bp_buffer_reset(&buffer, control, cpu, 0, nullptr);
        for (uint64_t step = 1; bp_ring_of(control, cpu)->head == 0; step++)
            bp_buffer_sample(&buffer, &(struct bp_sample){.time = step << 40, .pc = step << 50});
    }
    control->state.phase = BP_PHASE_OPEN;
    return control;
}

#endif
