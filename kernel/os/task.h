/*
 * A task is one thread. It lies just above its kernel stack. A process is the tasks that share an
 * address space. Fields are guarded by task_lock, unless only their own task uses them.
 */
#ifndef KERNEL_OS_TASK_H
#define KERNEL_OS_TASK_H

#include "kernel/os/cpu.h"
#include "kernel/os/list.h"
#include "kernel/os/space.h"

enum {
    TASK_NAME_SIZE = 16,
    TASK_STACK_SIZE = 3 * PAGE_SIZE
};

enum task_state {
    TASK_SLEEPING, /* as a new task is */
    TASK_READY,
    TASK_RUNNING,
    TASK_DEAD,
};

struct process {
    uint32_t pid;
    uint32_t group;
    struct space space;

    struct list threads;
    unsigned thread_count;
    uint64_t ended_cycles; /* that its ended threads ran for */
    bool exiting;
    int wait_status;

    struct process *parent; /* nullptr if nobody will wait for it */
    struct list sibling;    /* in the parent's children or zombies */
    struct list children;
    struct list zombies;
    struct list watchers; /* its tasks that wait for a child or a thread to end */
    struct list futex_sleepers;
};

struct task {
    struct switch_frame *saved;
    struct process *process;
    uint32_t tid;
    char name[TASK_NAME_SIZE];
    struct list in_all_tasks;
    struct list in_process;

    enum task_state state;
    struct list in_queue; /* the ready queue, or the one that it sleeps on */
    uint64_t allowed_cpus;
    unsigned last_cpu;
    bool urgent; /* goes to the front of the ready queue, and ends its CPU's turn */
    bool killed; /* it exits before it next enters user mode */
    uint64_t cycles;
    uint64_t wake_time;
    uint64_t futex_address;

    uint64_t counters;       /* a bit for each that it has open */
    uint32_t calibrated_run; /* the measurement that has seen its empty regions */
    uint64_t fs_base;
    struct fpu_state fpu;
    struct bp_task core;
};

/* Guards all tasks, processes and queues. It is held across each context switch. */
extern struct spinlock task_lock;
extern struct list all_tasks; /* by rising id; the idle tasks are not there */
extern unsigned task_count;
extern struct process no_process; /* of idle tasks, and of those whose own has ended */

static inline struct task *current_task(void)
{
    return this_cpu()->current;
}

static inline struct space *current_space(void)
{
    return &current_task()->process->space;
}

static inline struct trap_frame *user_frame_of(const struct task *task)
{
    return (struct trap_frame *)task - 1;
}

/* Makes a task that will call `function`, and enter user mode if that returns. nullptr on failure.
 */
struct task *task_create(void (*function)(void));
void task_free(struct task *task);

/* Readies the user frame, to enter a program at `entry` with that stack. */
void task_set_entry(struct task *task, uint64_t entry, uint64_t sp);

/* These need the task lock. */

/* Gives the task an id, and its process too if that has none. `creator` may be nullptr. */
void task_register(struct task *task, struct process *process, const struct task *creator);
void task_unregister(struct task *task);
/* The task with the lowest id from `tid` on, or nullptr. */
struct task *task_from(uint64_t tid);
/* How many TSC cycles it has run for, up to now. */
uint64_t task_cycles(const struct task *task);

#endif
