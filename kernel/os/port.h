/* Where the kernel tells the counter core what happens. port.c has the other direction too. */
#ifndef KERNEL_OS_PORT_H
#define KERNEL_OS_PORT_H

#include "kernel/counter/counter.h"
#include "kernel/os/task.h"

extern struct bp_system counter_system;

void port_init(const struct board *board);
/* On each CPU, once it can take a #GP and its APIC is on. */
void port_init_cpu(struct cpu *cpu);

/* Both test the calling CPU's PMU: for the agent, and for the console. */
enum bp_status port_probe(void *report, size_t *size);
void port_print_probe(void);

/* From entry.S, when bp_nmi() has found no overflow. */
void port_unclaimed_nmi(void);
void port_tick(const struct trap_frame *frame);
void port_page_fault(const struct trap_frame *frame, uint64_t address, bool major);
void port_task_faulted(const struct trap_frame *frame, uint64_t address);
/* Returns false if it is too early in the boot for the host to be told. */
bool port_report_crash(void);

/* The rest need the task lock. */

void port_task_created(struct task *task, const struct task *creator);
void port_task_executed(struct task *task);
void port_task_renamed(struct task *task);
void port_task_exited(struct task *task, uint32_t status);

static inline void port_switch(struct cpu *cpu, struct task *next)
{
    bp_switch(&cpu->core_state, next == cpu->idle ? nullptr : &next->core);
}

#endif
