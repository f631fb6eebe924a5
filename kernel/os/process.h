/* The life of processes and threads. What returns a long returns a negated error on failure. */
#ifndef KERNEL_OS_PROCESS_H
#define KERNEL_OS_PROCESS_H

#include "kernel/os/task.h"

/* The machine powers off when this process ends. */
extern uint32_t shell_pid;

/* A process with no threads and no address space yet, or nullptr. */
struct process *process_create(void);
void process_free(struct process *process);

long process_fork(void);
long thread_create(uint64_t entry, uint64_t sp, uint64_t fs_base);
/* `pid` -1 is any child. Returns the child's pid, or 0 if it would have had to wait. */
long process_wait(int32_t pid, int *wait_status, bool may_sleep);

/* Kills a process, or the group -`target`. Signal 0 only looks for it. */
long process_kill(int64_t target, unsigned signal);
[[noreturn]] void process_exit(int wait_status);
/* The process lives on, unless this was its last thread. */
[[noreturn]] void thread_exit(void);
void exit_if_killed(void);

/* Needs the task lock. Returns false if the caller was killed in the meantime. */
bool end_other_threads(void);

/* A status as a shell gives it. */
static inline uint32_t shell_status(int wait_status)
{
    const unsigned killed = 128;
    unsigned signal = wait_status % (1 << ABI_EXIT_CODE_SHIFT);

    return signal ? killed + signal : (uint32_t)wait_status >> ABI_EXIT_CODE_SHIFT;
}

#endif
