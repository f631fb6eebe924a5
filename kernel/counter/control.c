/* Lays out the shared area. */
#include "kernel/counter/control.h"

#include "kernel/counter/freestanding.h"

_Static_assert(sizeof(struct bp_block) == 40, "the format fixes this size");
_Static_assert(sizeof(struct bp_event) == 24, "the format fixes this size");
_Static_assert(sizeof(struct bp_control) == 2080, "the format fixes this size");
_Static_assert(sizeof(struct bp_ring) == 128, "the format fixes this size");

enum {
    RING_MAX = 1 << 30,
    MIN_BLOCKS = BP_RING_MIN / BP_BLOCK_MIN,
};

static uint32_t power_of_two_within(uint32_t limit)
{
    return UINT32_C(1) << (31 - __builtin_clz(limit));
}

bool bp_control_init(struct bp_control *control, size_t size, const struct bp_target *target,
                     uint64_t boot_id)
{
    if (target->cpus == 0 || target->cpus > BP_MAX_CPUS ||
        size < BP_AREA_SIZE(target->cpus, BP_RING_MIN))
        return false;

    const size_t share = (size - BP_RINGS_OFFSET) / target->cpus - sizeof(struct bp_ring);
    const uint32_t capacity = power_of_two_within(share < RING_MAX ? (uint32_t)share : RING_MAX);

    memset(control, 0, BP_RINGS_OFFSET);
    control->version = BP_FORMAT_VERSION;
    control->mailbox_offset = BP_AREA_ALIGNMENT;
    control->boot_id = boot_id;
    control->geometry.rings_offset = BP_RINGS_OFFSET;
    control->geometry.ring_stride = sizeof(struct bp_ring) + capacity;
    control->target = *target;
    for (uint32_t cpu = 0; cpu < target->cpus; cpu++)
        memset(bp_ring_of(control, cpu), 0, sizeof(struct bp_ring));

    /* A host that finds the whole signature finds the rest complete. */
    memcpy(control->signature + 1, &BP_SIGNATURE[1], BP_SIGNATURE_SIZE - 1);
    BP_PUBLISH(control->signature[0], BP_SIGNATURE[0]);
    return true;
}

void bp_control_assign(struct bp_control *control, const struct bp_settings *settings,
                       const struct bp_event *events)
{
    struct bp_geometry *geometry = &control->geometry;
    uint32_t size = geometry->ring_stride - sizeof(struct bp_ring);

    if (settings->ring_size != 0 && settings->ring_size < size)
        size = power_of_two_within(settings->ring_size | BP_RING_MIN);

    BP_PUBLISH(control->state.phase, BP_PHASE_IDLE);
    geometry->block_size = size / MIN_BLOCKS < BP_BLOCK_MAX ? size / MIN_BLOCKS : BP_BLOCK_MAX;
    geometry->block_count = size / geometry->block_size;
    control->settings = *settings;
    control->settings.ring_size = size;
    memcpy(control->events, events, settings->event_count * sizeof *events);
    control->state.run++;
}
