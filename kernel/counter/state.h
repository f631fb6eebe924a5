/*
 * The core's state. A kernel allocates these structs, and otherwise leaves them alone.
 *
 * Each open event has one of BP_MAX_EVENTS slots, the same on every CPU and in every task, so a
 * set of events is a bit mask.
 */
#ifndef BP_STATE_H
#define BP_STATE_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/counter/buffer.h"
#include "kernel/counter/pmu.h"

typedef uint64_t bp_event_set;

struct bp_task {
    struct bp_task_id id;
    bp_event_set events; /* those that follow this task */
    bp_event_set paused;
    const struct bp_cpu *last_cpu;
    uint32_t described; /* the system's epochs, when it was last restated and reported */
    uint32_t reported;
    bool exited;
    bool labelled;
    struct bp_label label;
    struct bp_tally tallies[BP_MAX_EVENTS];
};

struct bp_measurement {
    struct bp_system *system;
    struct bp_settings settings;
    bp_event_set events;
    uint32_t first; /* its events have consecutive slots */
    uint32_t tasks; /* how many that it follows are alive */
    uint64_t start_time;

    /* Results of bp_open(). */
    uint64_t unsupported; /* bit n: event n was optional, and is left out */
    uint32_t culprit;     /* on failure: the index of the event, the id or the CPU at fault */
};

struct bp_cpu {
    struct bp_task *task; /* the running one, or NULL */
    bp_event_set open;
    struct bp_system *system;
    struct bp_hal hal;
    void *hal_state;
    uint32_t index;

    /* An NMI that finds the core busy leaves a note, which the core serves as it leaves. */
    volatile bool busy;
    volatile bool nmi_put_off;
    volatile uintptr_t put_off_pc;

    bp_event_set enabled;
    bp_event_set own;      /* those that count whatever runs here */
    bp_event_set sampling; /* these two are facts about the open events */
    bp_event_set software;
    bp_event_set wanted;  /* those that count now */
    bp_event_set planned; /* those that were wanted when the counters were last given out */
    bp_event_set loaded;  /* those that got one */
    uint32_t first_turn;  /* the slot that gets the first choice of counter */
    uint64_t accounted;   /* the run clock, as far as the tallies go */

    const struct bp_pmu *pmus[BP_MAX_PMUS];
    const struct bp_pmu *samplers[BP_MAX_PMUS + 1]; /* those that can raise an NMI; NULL ends it */
    uint64_t window_end; /* by the run clock: when the share of NMIs is next judged */
    uint64_t window_length;
    uint64_t nmi_time;
    uint64_t nmi_cost; /* of the last one that was timed */
    int32_t untimed_nmis;
    uint32_t throttle; /* periods are stretched by 2 to this power */
    uint32_t random;

    const struct bp_measurement *stream; /* the one that has the buffer, while it may write */
    bool chains;
    bool started;
    bool final_due;
    uint64_t flushed; /* when */
    uint64_t intervals;
    uint32_t restated_at; /* the block that was open when the task table was last asked for */

    /* The sample being made. It is here since an NMI has little stack. */
    struct bp_sample sample;
    struct bp_chain chain;
    struct bp_buffer buffer;

    struct bp_counter counters[BP_MAX_EVENTS];
    uint8_t chain_bytes[BP_CHAIN_MAX];
};

struct bp_system {
    const struct bp_port *port;
    struct bp_control *control;
    struct bp_cpu *first_cpu;
    bp_event_set open;
    bp_event_set inherited;         /* by any child */
    bp_event_set inherited_threads; /* by a new thread */
    struct bp_event events[BP_MAX_EVENTS];

    struct bp_measurement *stream;
    bool stream_stopped;
    /* Tasks are restated and reported in rounds, which a full ring may spread over many calls. */
    bool restate; /* any CPU may ask for a round by these two */
    bool report;
    bool rounds_due;
    uint32_t described;
    uint32_t kernel_described;
    uint32_t reported;
    uint32_t intervals;

    struct bp_state printed; /* as bp_print_blocks() last gave it */
};

#endif
