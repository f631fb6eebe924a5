/* The interface between the core and a HAL. */
#ifndef BP_PMU_H
#define BP_PMU_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/counter/buffer.h"
#include "kernel/counter/event.h"
#include "kernel/counter/port.h"
#include "kernel/counter/status.h"

/*
 * Each open event has one of BP_MAX_EVENTS slots, the same on every CPU and in every task, so a
 * set of events is a bit mask.
 */
typedef uint64_t bp_event_set;

/* Times are in ticks of the run clock. Where running < enabled, the event was multiplexed. */
struct bp_tally {
    uint64_t count;
    uint64_t enabled;
    uint64_t running;
    uint64_t marks; /* the part of the count that writing region marks caused */
};

/* One event on one CPU. */
struct bp_counter {
    const struct bp_event *event; /* it samples if event->period is not 0 */
    const struct bp_pmu *pmu;     /* NULL for a software event that the core counts itself */
    /*
     * Events until the next sample is due, for the PMU to arm. It may be beyond the hardware's
     * range, or 0 or less if the sample is overdue: arm the nearest that the hardware allows.
     */
    int64_t left;

    /* The PMU's own. */
    uint64_t code;
    uint64_t last;
    uint32_t slot;
    uint32_t detail;

    /* The core's own. */
    struct bp_counter *next; /* among those that are open on this CPU */
    bp_event_set bit;
    uint8_t index;       /* of that bit */
    uint8_t event_code;  /* its index within its measurement */
    uint32_t burst_left; /* samples until the period is raised without waiting for a tick */
    uint64_t unsettled;  /* events that are not in the tally yet */
    uint64_t period;     /* before throttling */
    uint64_t weight;     /* of a sample: the period after throttling */
    int64_t span;        /* from one sample to the next: the weight after dithering */
    struct bp_tally tally;
    uint64_t samples;
    struct bp_counter *leader; /* the first of its group */
    bp_event_set group;        /* in a leader: the events that run together, itself included */
    uint64_t rate_count;       /* the tally when the period was last adapted */
    uint64_t rate_time;
    uint64_t burst_time; /* by the run clock, when burst_left last ran out */
    uint64_t ibs_count;  /* all events up to the last sample of IBS */
};

/*
 * A source of counts and samples. Every hook runs on the CPU that owns the counter, and none
 * interrupts another: the core puts off an NMI that arrives while it is at work.
 */
struct bp_pmu {
    const char *name;
    /* Whether this PMU can serve counter->event. Touches no hardware. */
    bool (*accept)(struct bp_cpu *cpu, struct bp_counter *counter);
    /* BP_BUSY when no free slot can hold the event; the core then multiplexes it. */
    enum bp_status (*start)(struct bp_cpu *cpu, struct bp_counter *counter);
    /* Frees the slot. The core has just read it; an overflow that is pending may be forgotten. */
    void (*stop)(struct bp_cpu *cpu, struct bp_counter *counter);
    /* Events since the start, or since they were last given to the core by any means. */
    uint64_t (*read)(struct bp_cpu *cpu, struct bp_counter *counter);
    /*
     * Runs in an NMI, or just after one that was put off. Reports each overflow with
     * bp_overflow() or bp_overflow_ibs(), and re-arms from counter->left. Returns whether it
     * served any. It is called only once the PMU has been given a sampling event.
     */
    bool (*overflow)(struct bp_cpu *cpu, const struct bp_frame *interrupted);
    /* It counts in both modes, whatever the event's flags say, as a timer does. */
    bool ignores_modes;
};

/* What a HAL gives the core besides its PMUs. All of it runs in NMIs. */
struct bp_hal {
    /* Time, the same on all CPUs. */
    uint64_t (*now)(void);
    /* Time that this CPU has spent running, at the same rate. */
    uint64_t (*run_clock)(void);
};

/*
 * The HAL's stack walk, bound at link time so that it can be inlined. Runs in an NMI. Adds the top
 * stack words and the return addresses of `frame` to the chain's open context.
 */
void bp_hal_walk(struct bp_chain *chain, const struct bp_frame *frame, const struct bp_port *port);

enum {
    BP_MAX_PMUS = 4
};

/* For a HAL's set-up, after bp_cpu_init(). `state` is the HAL's own, and becomes cpu->hal_state. */
void bp_cpu_set_hal(struct bp_cpu *cpu, const struct bp_hal *hal, void *state);

/* An event goes to the first PMU that accepts it; software events, failing that, to the core. */
void bp_cpu_add_pmu(struct bp_cpu *cpu, const struct bp_pmu *pmu);

/* A counter has overflowed, `events` after the core last heard of it. Samples if that is due. */
void bp_overflow(struct bp_cpu *cpu, struct bp_counter *counter, uint64_t events,
                 const struct bp_frame *interrupted);

/*
 * The same for IBS, whose every valid sample is due. `ibs` is NULL for one to be dropped.
 * `interrupted` is NULL for one that the stop hook found waiting.
 */
void bp_overflow_ibs(struct bp_cpu *cpu, struct bp_counter *counter, uint64_t events,
                     const struct bp_frame *interrupted, const struct bp_ibs_sample *ibs);

#endif
