/*
 * The scheduler: round robin, from one queue for all CPUs. Programs are preempted. The kernel is
 * not: it runs with interrupts off, except while it is idle.
 */
#ifndef KERNEL_OS_SCHED_H
#define KERNEL_OS_SCHED_H

#include "kernel/os/task.h"

/* A lock for which a task sleeps. Not even a kill ends the wait. */
struct mutex {
    bool held;
    struct list sleepers;
};

/* Leaves the stack that the CPU started on, and runs tasks. */
[[noreturn]] void sched_run(void);
void sched_tick(void);

/* Lets another task run here, if one is ready. */
void yield(void);
void yield_if_turn_is_over(void);

/* `tid` 0 is the caller. Both return a negated error on failure. */
long sched_set_affinity(uint64_t tid, uint64_t allowed_cpus);
long sched_get_affinity(uint64_t tid);

void mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);

/* Where a new task starts, from entry.S. */
void begin_task(void);

/* The rest need the task lock. */

/* Sleeps at the end of a queue, or before one of its members. A kill wakes it early. */
void sleep_on(struct list *queue);
/* Does nothing unless the task sleeps. */
void wake(struct task *task);
void wake_all(struct list *queue);
/* The next task frees this one. */
[[noreturn]] void sched_die(void);

static inline struct task *queued_task(struct list *node)
{
    return CONTAINER_OF(node, struct task, in_queue);
}

#endif
