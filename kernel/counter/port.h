/* What the core asks of a kernel. Every hook is optional, and says what needs it. */
#ifndef BP_PORT_H
#define BP_PORT_H

#include <stdbool.h>
#include <stdint.h>

struct bp_cpu;
struct bp_task;

/* Where a CPU was when it was interrupted. */
struct bp_frame {
    uintptr_t pc;
    uintptr_t sp; /* 0 if unknown */
    uintptr_t fp;
    bool kernel;
};

struct bp_range {
    uintptr_t start;
    uintptr_t end; /* the first byte past it */
};

typedef void bp_cpu_visitor(struct bp_cpu *cpu, void *argument);
typedef void bp_task_visitor(struct bp_cpu *cpu, struct bp_task *task, void *argument);

struct bp_port {
    /*
     * For call chains. Runs in an NMI. Returns a stretch of memory around `address` that can be
     * read now with no fault and no side effect, and could be a stack of that mode; else {0, 0}.
     */
    struct bp_range (*readable)(uintptr_t address, bool kernel);

    /*
     * For chains that go on into user code. Runs in an NMI. Says where the running task entered
     * the kernel, or returns false if it has no user side.
     */
    bool (*user_frame)(const struct bp_frame *interrupted, struct bp_frame *user);

    /*
     * For repeatable runs. Runs in an NMI. The host has something to take or answer: an emulated
     * board holds the machine here until it has.
     */
    void (*hold)(void);

    /*
     * For SMP, and for kernels that preempt. Never in an NMI. Runs `visit` on every CPU, one after
     * another, with interrupts off, and returns when all have run it.
     */
    void (*each_cpu)(bp_cpu_visitor *visit, void *argument);

    /*
     * For tasks, and for counts of their switches. Never in an NMI. Calls `visit` for every task,
     * with the calling CPU, holding the task lock throughout, with interrupts off.
     */
    void (*each_task)(bp_task_visitor *visit, void *argument);

    /*
     * For names; needs each_task, inside which it is called. Restates a task with bp_task_comm()
     * and bp_task_map(), or the kernel's own maps if `task` is NULL.
     */
    void (*describe)(struct bp_cpu *cpu, struct bp_task *task);

    /* For bp_print_blocks(). Never in an NMI. */
    void (*put_char)(char character);

    /* For page faults: the kernel calls bp_page_fault(), so a count of 0 means none. */
    bool reports_faults;
};

#endif
