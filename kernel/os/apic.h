/* The local APIC: the tick, and interrupts between CPUs. */
#ifndef KERNEL_OS_APIC_H
#define KERNEL_OS_APIC_H

#include "kernel/os/cpu.h"
#include "kernel/os/trap.h"

/* nullptr in x2APIC mode, as the HAL likes it. */
extern volatile uint32_t *xapic_page;

/* For each CPU, the boot CPU first. */
void apic_init(void);
void apic_start_ticking(void);

void apic_end_interrupt(void);
void apic_interrupt(const struct cpu *cpu, enum vector vector);

/* Starts another CPU, and waits until it has set its `started`. Returns false if it never does. */
bool apic_start_cpu(struct cpu *cpu);

/* Runs `function` on each CPU in turn. The caller holds no spinlock, and has no rival. */
void on_each_cpu(void (*function)(void *argument), void *argument);
void serve_cross_call(void);

#endif
