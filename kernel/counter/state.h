/*
 * The core's state. A kernel allocates these structs, and otherwise leaves them alone.
 *
 * The fields that most code uses come first, and arrays last: an x86 instruction that reaches past
 * the first 128 bytes of a struct is three bytes longer.
 */
#ifndef BP_STATE_H
#define BP_STATE_H

#include <stdbool.h>
#include <stdint.h>

#include "kernel/counter/buffer.h"
#include "kernel/counter/pmu.h"

struct bp_task {
    struct bp_task_id id;
    bp_event_set events; /* those that follow this task */
    bp_event_set paused;
    const struct bp_cpu *last_cpu;
    uint32_t described; /* the system's epochs, when it was last restated and reported */
    uint32_t reported;
    bool exited;
    bool labelled;
    struct bp_tally tallies[BP_MAX_EVENTS];
    struct bp_label label;
};

struct bp_measurement {
    struct bp_system *system;
    bp_event_set events;
    uint32_t first; /* its events have consecutive slots */
    uint32_t tasks; /* how many that it follows are alive */
    uint64_t start_time;
    uint64_t found_ids; /* bit n: some task had settings.ids[n] */

    /* Results of bp_open(). */
    uint64_t unsupported; /* bit n: event n was optional, and is left out */
    uint32_t culprit;     /* on failure: the index of the event, the id or the CPU at fault */
    enum bp_status status;

    struct bp_settings settings;
};

/* The share of a CPU's time that NMIs take, by its run clock. One NMI in many is timed. */
struct bp_nmi_load {
    uint64_t window_start;
    uint64_t window_length; /* the least time that is judged */
    uint64_t time;          /* in NMIs, since the window started */
    uint64_t last_cost;
    int32_t untimed; /* NMIs until the next that is timed */
};

struct bp_cpu {
    struct bp_task *task; /* the running one, or NULL */
    struct bp_system *system;
    struct bp_hal hal;
    void *hal_state;
    const struct bp_measurement *stream; /* the one that has the buffer, while it may write */

    struct bp_counter *open_counters;
    bp_event_set open;
    bp_event_set enabled;
    bp_event_set sampling; /* these two are facts about the open events */
    bp_event_set software;
    bp_event_set wanted; /* those that count now */
    bp_event_set loaded; /* those that got a counter */

    uint32_t index;
    uint32_t first_turn; /* the slot that gets the first choice of counter */
    uint32_t random;
    /* An NMI that finds the core busy leaves a note, which the core serves as it leaves. */
    volatile bool busy;
    volatile bool nmi_put_off;
    uint8_t samplers; /* a bit for each of `pmus` that can raise an NMI */
    uint8_t throttle; /* periods are stretched by 2 to this power */
    bool chains;
    bool started;
    bool final_due;

    bp_event_set own;     /* those that count whatever runs here */
    bp_event_set planned; /* those that were wanted when the counters were last given out */
    uint64_t accounted;   /* the run clock, as far as the tallies go */
    volatile uintptr_t put_off_pc;
    const struct bp_pmu *pmus[BP_MAX_PMUS];
    const struct bp_pmu *sole_sampler; /* NULL unless there is exactly one */
    struct bp_nmi_load nmi_load;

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

    struct bp_measurement *stream;
    bool stream_stopped;
    bool behind; /* bp_catch_up() has something to write */
    /*
     * Tasks are restated and reported in rounds. A task is due while its epoch is not the system's,
     * so a full ring may spread a round over many calls.
     */
    uint32_t described;
    uint32_t kernel_described;
    uint32_t reported;
    uint32_t intervals;

    /* How far bp_print_blocks() has come. */
    uint32_t printed_run;
    bool printed_end;

    struct bp_event events[BP_MAX_EVENTS];
};

#endif
