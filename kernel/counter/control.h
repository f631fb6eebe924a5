/*
 * The memory that a target shares with the host: a control block, a mailbox, and one ring of
 * blocks for each CPU. It is one physically contiguous area, and all of it is reached by offsets
 * from the control block. The layout is the same in 32- and 64-bit code.
 */
#ifndef BP_CONTROL_H
#define BP_CONTROL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/counter/event.h"
#include "kernel/counter/format.h"

#define BP_SIGNATURE "bareperf control"

enum {
    BP_AREA_ALIGNMENT = 4096,
    BP_SIGNATURE_SIZE = sizeof BP_SIGNATURE - 1,
    BP_MAX_CPUS = 256,
    BP_MAX_IDS = 64,
    BP_MESSAGE_MAX = 8176,
    BP_RING_MIN = 4 * BP_BLOCK_MIN,
};

enum bp_finding {
    BP_FOUND_NO_PMU = 1 << 0,         /* CPUID promises no counters */
    BP_FOUND_MSR_FAULT = 1 << 1,      /* a register that CPUID promises raises #GP */
    BP_FOUND_HELD_COUNTER = 1 << 2,   /* firmware is using a counter, which is left alone */
    BP_FOUND_DEAD_COUNTER = 1 << 3,   /* a counter stays at zero, and is not used */
    BP_FOUND_SLOW_COUNTER = 1 << 4,   /* a counter is far off on a known loop, and is not used */
    BP_FOUND_LATE_NMI = 1 << 5,       /* an NMI came after its overflow was served or stopped */
    BP_FOUND_IBS_UNUSABLE = 1 << 6,   /* CPUID promises IBS, but it cannot raise an NMI */
    BP_FOUND_TIMER_SAMPLING = 1 << 7, /* cpu-clock can be sampled by a timer's NMI */
};

/* What the HAL found. Strings are padded with zeros, and need not end in one. */
struct bp_pmu_report {
    char vendor[12];
    char brand[48];
    uint32_t signature;        /* CPUID 1 EAX: family, model and stepping */
    uint32_t ibs_capabilities; /* CPUID 0x8000001B EAX; 0 with no IBS */
    uint8_t counters;          /* general ones that can be used */
    uint8_t fixed_counters;
    uint8_t counter_width;
    uint8_t samples_clocks; /* a counter of reference cycles samples them, and not the tick */
    uint32_t findings; /* enum bp_finding, over all CPUs; any of them may add one at any time */
    uint32_t reserved2;
};

struct bp_target {
    uint64_t clock_hz;    /* of times in the buffers, and of the run clock */
    uint64_t kernel_base; /* lower addresses are user code */
    uint32_t cpus;
    uint32_t build_id_size;
    uint8_t build_id[BP_BUILD_ID_MAX]; /* of the kernel */
    struct bp_pmu_report pmu;
};

enum bp_settings_flag {
    BP_STREAM = 1 << 0,     /* write the CPU buffers, as sampling needs; one measurement may */
    BP_INHERIT = 1 << 1,    /* children and new threads of a measured task are measured */
    BP_CHAINS = 1 << 2,     /* samples have call chains */
    BP_PER_THREAD = 1 << 3, /* each task's counts go into the buffers too */
    BP_OVERWRITE = 1 << 4,  /* a flight recorder: a full ring loses its oldest block */
    BP_PAUSED = 1 << 5,     /* a task is not counted until it calls bp_task_resume() */
};

/* All of a measurement but its events. With no ids, it measures whatever runs on its CPUs. */
struct bp_settings {
    uint32_t flags; /* enum bp_settings_flag */
    uint32_t event_count;
    uint32_t ring_size; /* bytes for each CPU; 0, or too many, takes all that there is */
    uint16_t pid_count; /* ids starts with processes: all their threads, present and future */
    uint16_t tid_count; /* and goes on with single threads */
    uint64_t flush;     /* clock ticks that a block may stay open; 0 for no limit */
    uint64_t interval;  /* clock ticks between BP_COUNTS_INTERVAL records; 0 for none */
    uint64_t duration;  /* clock ticks after which the agent stops it; 0 for no limit */
    uint8_t cpus[BP_MAX_CPUS / 8]; /* a bitmap; all zeros means every CPU */
    uint32_t ids[BP_MAX_IDS];
};

enum bp_phase {
    BP_PHASE_IDLE,
    BP_PHASE_OPEN,     /* the rings belong to the measurement in the control block */
    BP_PHASE_FINISHED, /* it has written its last record; the open blocks hold the rest */
};

struct bp_state {
    uint32_t phase;   /* enum bp_phase */
    uint32_t run;     /* how many measurements have had the rings */
    uint32_t crashed; /* the kernel has panicked */
    uint32_t agent;   /* an agent answers the mailbox */
    uint32_t input_wanted;
    uint32_t program_ended;
    uint32_t program_status; /* as a shell gives it: 128 and up for a fault or a kill */
    uint32_t reserved;
};

struct bp_geometry {
    uint32_t rings_offset;
    uint32_t ring_stride;
    uint32_t block_size;  /* these two are set for each measurement; both are powers of two */
    uint32_t block_count; /* in each ring */
};

struct bp_control {
    char signature[BP_SIGNATURE_SIZE]; /* written last */
    uint32_t version;
    uint32_t mailbox_offset;
    uint64_t boot_id; /* of two control blocks in one memory, the greater is the later */
    struct bp_geometry geometry;
    struct bp_state state;
    struct bp_target target;
    struct bp_settings settings;
    struct bp_event events[BP_EVENT_CODES];
};

/* The host fills in a request and then changes `asked`. The reply is there once `answered` is
 * equal. */
struct bp_mailbox {
    uint32_t asked;
    uint32_t answered;
    uint32_t size;
    uint32_t reserved;
    uint8_t message[BP_MESSAGE_MAX];
};

/* Its blocks follow. Writer and reader each have a cache line. */
struct bp_ring {
    uint32_t head;      /* the sequence number of the open block; all before it are sealed */
    uint32_t heartbeat; /* this CPU's timer ticks */
    uint8_t writer_padding[56];
    uint32_t tail; /* the first block that the reader still needs */
    uint8_t reader_padding[60];
};

#define BP_RINGS_OFFSET (BP_AREA_ALIGNMENT + sizeof(struct bp_mailbox))
/* Bytes of shared memory for `cpus` rings of `ring_size` each: a power of two from BP_RING_MIN. */
#define BP_AREA_SIZE(cpus, ring_size) \
    (BP_RINGS_OFFSET + (size_t)(cpus) * (sizeof(struct bp_ring) + (ring_size)))

/* What another CPU or the host reads must be whole before it is announced. */
#define BP_PUBLISH(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELEASE)
#define BP_OBSERVE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

static inline size_t bp_ring_offset(const struct bp_geometry *geometry, uint32_t cpu)
{
    return geometry->rings_offset + (size_t)cpu * geometry->ring_stride;
}

/* From the ring's own header. */
static inline size_t bp_block_offset(const struct bp_geometry *geometry, uint32_t sequence)
{
    const size_t index = sequence & (geometry->block_count - 1);

    return sizeof(struct bp_ring) + index * geometry->block_size;
}

static inline struct bp_ring *bp_ring_of(struct bp_control *control, uint32_t cpu)
{
    return (struct bp_ring *)((uint8_t *)control + bp_ring_offset(&control->geometry, cpu));
}

/*
 * Lays out `size` bytes at `control` for target->cpus rings, and signs them. Fails if
 * there is not even BP_RING_MIN for each. Blocks are not touched until they are used.
 */
bool bp_control_init(struct bp_control *control, size_t size, const struct bp_target *target,
                     uint64_t boot_id);

/*
 * Gives the rings to a measurement. Reset each CPU's bp_buffer next, and then publish
 * BP_PHASE_OPEN.
 */
void bp_control_assign(struct bp_control *control, const struct bp_settings *settings,
                       const struct bp_event *events);

#endif
