/* What the core's own files share. Unless it says otherwise, each needs bp_enter() first. */
#ifndef BP_CORE_H
#define BP_CORE_H

#include "kernel/counter/counter.h"
#include "kernel/counter/freestanding.h"

/* An adapted period stays below this, so that arithmetic on it cannot overflow. */
#define BP_ADAPTED_PERIOD_MAX (UINT64_C(1) << 31)

/* Declares `counter`, and runs the next statement for each that is open here and in `events`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `counter` is a name */
#define BP_FOR_EACH_COUNTER(counter, cpu, events)                                             \
    for (struct bp_counter *counter = (cpu)->open_counters; counter; counter = counter->next) \
        if (counter->bit & (events))
/* NOLINTEND(bugprone-macro-parentheses) */

/* nmi.c */

void bp_serve_put_off_nmi(struct bp_cpu *cpu);

/* Orders memory against an NMI, which runs on this same CPU. */
#define BP_NMI_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* From here to bp_leave(), no NMI touches this CPU's counters or buffer. This is no lock. */
static inline __attribute__((always_inline)) void bp_enter(struct bp_cpu *cpu)
{
    cpu->busy = true;
    BP_NMI_FENCE();
}

static inline void bp_leave(struct bp_cpu *cpu)
{
    BP_NMI_FENCE();
    cpu->busy = false;
    if (!BP_SMALLEST && cpu->nmi_put_off)
        bp_serve_put_off_nmi(cpu);
}

/* throttle.c */

/* An NMI that was timed ran from `start` to `end`. Returns the throttle that is called for. */
unsigned bp_judge_load(struct bp_nmi_load *load, uint64_t start, uint64_t end, unsigned throttle);
void bp_set_throttle(struct bp_cpu *cpu, unsigned throttle);

/* system.c. Both run in a thread, and not between bp_enter() and bp_leave(). */

/* Runs `visit` on each CPU, entered. */
void bp_visit_cpus(const struct bp_system *system, bp_cpu_visitor *visit, void *argument);
/* Runs `visit` for each task, not entered. Some may have exited. */
void bp_visit_tasks(const struct bp_system *system, bp_task_visitor *visit, void *argument);

/* schedule.c */

/* Brings the tallies of the CPU and of its task up to now. The next two need that first. */
void bp_account(struct bp_cpu *cpu);
/* Follows a change to the task, or to what is open, enabled or paused. */
void bp_refresh(struct bp_cpu *cpu);
/* Gives the counters out afresh. */
void bp_schedule(struct bp_cpu *cpu);
/* Whether the group could be on the counters, if it had them all. */
bool bp_group_fits(struct bp_cpu *cpu, struct bp_counter *leader);

/* period.c */

/* Follows a change to counter->period or to the throttle, and dithers the span anew. */
void bp_plan_period(struct bp_cpu *cpu, struct bp_counter *counter);
/* At a tick, for a counter with a frequency. Returns whether it must be armed again. */
bool bp_adapt_period(struct bp_cpu *cpu, struct bp_counter *counter);
/* Just after the sample that took counter->burst_left to 0. */
void bp_end_burst(struct bp_cpu *cpu, struct bp_counter *counter);

/* sample.c */

/* Samples if counter->left says so. `address` may be NULL. */
void bp_sample_if_due(struct bp_cpu *cpu, struct bp_counter *counter, const struct bp_frame *frame,
                      const uintptr_t *address);

/* software.c */

/* `events` has a bit for each enum bp_software_event that has happened. */
void bp_count_software(struct bp_cpu *cpu, unsigned events, const struct bp_frame *frame,
                       const uintptr_t *address);

/* records.c. A NULL task stands for the kernel. */

/* Writes a record with the numbers and strings that format.h lists, if the host needs it. */
void bp_write_record(struct bp_cpu *cpu, const struct bp_task *task, enum bp_mask kind,
                     const uint64_t *numbers, const struct bp_bytes *strings);
/* The same, between its own bp_enter() and bp_leave(). */
void bp_announce(struct bp_cpu *cpu, const struct bp_task *task, enum bp_mask kind,
                 const uint64_t *numbers, const struct bp_bytes *strings);
/* A snapshot of the stream's events: the tallies of `task`, or if that is NULL of the CPU. */
bool bp_write_counts(struct bp_cpu *cpu, const struct bp_task *task, enum bp_counts_kind kind,
                     uint64_t serial, const char *name, enum bp_rank rank);
/* The same for the kinds that are of the CPU. */
bool bp_write_cpu_counts(struct bp_cpu *cpu, enum bp_counts_kind kind, uint64_t serial);

/* stream.c. Both run in a thread. */

void bp_stream_open(struct bp_measurement *measurement);
void bp_stream_close(struct bp_system *system);

/* catch_up.c */

/* If there is no room, bp_catch_up() tries again. */
void bp_write_final_counts(struct bp_cpu *cpu);
/* Has bp_catch_up() visit every task; `epoch` is system->described or ->reported. Safe anywhere. */
void bp_ask_for_round(struct bp_system *system, uint32_t *epoch);

static inline bp_event_set bp_slot_bit(unsigned slot)
{
    return (bp_event_set)1 << slot;
}

static inline uint64_t bp_clock_hz(const struct bp_cpu *cpu)
{
    return cpu->system->control->target.clock_hz;
}

/* More samples than this between two ticks are a burst. It allows for ticks of up to 4 ms. */
static inline uint32_t bp_burst_limit(const struct bp_event *event)
{
    return event->frequency / 256 + 8;
}

static inline bool bp_counts_in_mode(const struct bp_counter *counter, bool kernel)
{
    return counter->event->flags & (kernel ? BP_EVENT_KERNEL : BP_EVENT_USER);
}

static inline bool bp_follows_tasks(const struct bp_measurement *measurement)
{
    return BP_WITH_TASKS && (measurement->settings.pid_count || measurement->settings.tid_count);
}

/* Whether the host needs to hear of this task. */
static inline bool bp_streams_task(const struct bp_cpu *cpu, const struct bp_task *task)
{
    const struct bp_measurement *stream = cpu->stream;

    return stream && (!task || !bp_follows_tasks(stream) || (task->events & stream->events));
}

/* The tally of `task` for the counter's event, or if that is NULL the CPU's. */
static inline struct bp_tally *bp_tally_of(struct bp_counter *counter, const struct bp_task *task)
{
    return task ? (struct bp_tally *)&task->tallies[counter->index] : &counter->tally;
}

#endif
