/* What the model counts, and which of its parts each event needs. */
#ifndef HOST_VPMU_MODEL_EVENT_H
#define HOST_VPMU_MODEL_EVENT_H

#include <stdint.h>

#include "hal/x86/caps.h"
#include "kernel/counter/event.h"

enum vpmu_event {
    /* Static events: the code and the way that it branched decide them. */
    VPMU_CLOCK, /* one tick for each instruction and each repeat of one, as QEMU's -icount has */
    VPMU_INSTRUCTIONS,
    VPMU_BRANCHES,
    VPMU_TAKEN_BRANCHES,
    VPMU_RETURNS,
    VPMU_LOADS,
    VPMU_STORES,
    VPMU_FETCHES,
    VPMU_STATIC_EVENTS,

    VPMU_CYCLES = VPMU_STATIC_EVENTS,
    VPMU_BRANCH_MISSES,

    VPMU_L1D_MISSES,
    VPMU_L1I_MISSES,
    VPMU_L2_REFERENCES,
    VPMU_L2_MISSES,
    VPMU_L3_MISSES,
    VPMU_DTLB_MISSES,
    VPMU_DTLB_WALKS,
    VPMU_ITLB_REFILLS, /* missed the first level, and hit the second */
    VPMU_ITLB_WALKS,

    VPMU_EVENTS,
    VPMU_NO_EVENT = VPMU_EVENTS
};

/* Parts that cost time, and so start only when an event needs them. */
enum vpmu_part {
    VPMU_DIRECTIONS = 1 << 0, /* which way each conditional branch went */
    VPMU_PREDICTOR = 1 << 1,
    VPMU_MEMORY = 1 << 2,
    VPMU_ALL_PARTS = VPMU_DIRECTIONS | VPMU_PREDICTOR | VPMU_MEMORY
};

enum vpmu_mode : uint8_t {
    VPMU_KERNEL, /* ring 0, and real mode */
    VPMU_USER,
    VPMU_MODES
};

/* A set of modes has a bit for each. */
#define VPMU_IN(mode) (1U << (mode))
constexpr uint32_t VPMU_IN_ALL_MODES = VPMU_IN(VPMU_KERNEL) | VPMU_IN(VPMU_USER);

/* An amount of each static event. A block is retired by one vector subtraction. */
typedef int16_t vpmu_counts __attribute__((vector_size(VPMU_STATIC_EVENTS * sizeof(int16_t))));

unsigned vpmu_event_parts(enum vpmu_event event);
bool vpmu_event_is_exact(enum vpmu_event event);

/* What an event select register counts on that CPU. Its mode and enable bits do not matter. */
enum vpmu_event vpmu_event_of_select(const struct bp_x86_caps *caps, uint64_t select);

/* The same for an event as users name it. IBS gives the event whose occurrences it samples. */
enum vpmu_event vpmu_event_of(const struct bp_x86_caps *caps, const struct bp_event *event);

#endif
