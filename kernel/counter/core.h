/* What the core's own files share. Unless it says otherwise, each needs bp_enter() first. */
#ifndef BP_CORE_H
#define BP_CORE_H

#include "kernel/counter/counter.h"
#include "kernel/counter/freestanding.h"

/* An adapted period stays below this, so that arithmetic on it cannot overflow. */
#define BP_ADAPTED_PERIOD_MAX (UINT64_C(1) << 31)

/* nmi.c */

void bp_serve_put_off_nmi(struct bp_cpu *cpu);

/* Orders memory against an NMI, which runs on this same CPU. */
#define BP_NMI_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* From here to bp_leave(), no NMI touches this CPU's counters or buffer. This is no lock. */
static inline void bp_enter(struct bp_cpu *cpu)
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

/* system.c. Both run in a thread, and not between bp_enter() and bp_leave(). */

/* Runs `visit` on each CPU, entered. */
void bp_visit_cpus(const struct bp_system *system, bp_cpu_visitor *visit, void *argument);
/* Runs `visit` for each live task, not entered. */
void bp_visit_tasks(const struct bp_system *system, bp_task_visitor *visit, void *argument);

/* schedule.c */

/* Brings the tallies of the CPU and of its task up to now. The next three need that first. */
void bp_account(struct bp_cpu *cpu);
/* Follows a change to the task, or to what is open, enabled or paused. */
void bp_refresh(struct bp_cpu *cpu);
/* Gives the counters out afresh. */
void bp_schedule(struct bp_cpu *cpu);
bool bp_group_fits(struct bp_cpu *cpu, bp_event_set group);

/* sample.c */

/* Follows a change to counter->period or to the throttle, from the next sample on. */
void bp_plan_period(struct bp_cpu *cpu, struct bp_counter *counter);
/* Starts a period afresh, with a weight of exactly counter->left. */
void bp_begin_period(struct bp_counter *counter);
/* Samples if counter->left says so. `address` may be NULL. */
void bp_sample_if_due(struct bp_cpu *cpu, struct bp_counter *counter, const struct bp_frame *frame,
                      const uintptr_t *address);

/* software.c */

extern const struct bp_pmu bp_software_pmu;

void bp_count_software(struct bp_cpu *cpu, enum bp_software_event event,
                       const struct bp_frame *frame, const uintptr_t *address);

/* records.c */

/* Fills in the time and the task (NULL for the kernel), and writes it if there is a stream. */
bool bp_write_record(struct bp_cpu *cpu, const struct bp_task *task, struct bp_record *record,
                     enum bp_rank rank);
/* A snapshot of the stream's events: the tallies of `task`, or if that is NULL of the CPU. */
bool bp_write_counts(struct bp_cpu *cpu, const struct bp_task *task, enum bp_counts_kind kind,
                     uint64_t serial, const char *name, enum bp_rank rank);

/* stream.c. Each runs in a thread, but for bp_stream_mark(). */

void bp_stream_open(struct bp_measurement *measurement);
/* Says that measuring starts or stops on this CPU. */
void bp_stream_mark(struct bp_cpu *cpu, bool started);
void bp_stream_close(struct bp_system *system);

static inline bp_event_set bp_slot_bit(uint64_t slot)
{
    return (bp_event_set)1 << slot;
}

/* More samples than this between two ticks are a burst. It allows for ticks of up to 4 ms. */
static inline uint32_t bp_burst_limit(const struct bp_event *event)
{
    return event->frequency / 256 + 8;
}

static inline bool bp_follows_tasks(const struct bp_measurement *measurement)
{
    return BP_WITH_TASKS && measurement->settings.pid_count + measurement->settings.tid_count != 0;
}

/* Whether the host needs to hear of this task. */
static inline bool bp_streams_task(const struct bp_cpu *cpu, const struct bp_task *task)
{
    const struct bp_measurement *stream = cpu->stream;

    return stream && (!task || !bp_follows_tasks(stream) || (task->events & stream->events));
}

#endif
