/* Sampling by a timer's NMI, for machines with no PMU. It sees code that has interrupts off. */
#ifndef BP_X86_TIMER_H
#define BP_X86_TIMER_H

#include "hal/x86/state.h"

/* One for the machine. The board fills in the hook, and zeros the rest. */
struct bp_x86_timer {
    /*
     * Has an NMI sent to every CPU about each `ticks` of the TSC; 0 ends that. It is called on any
     * CPU with interrupts off, never on two at once, and as often as tasks switch. So the timer
     * should keep its phase for as long as the same period is asked for again.
     */
    void (*pace)(uint64_t ticks);

    uint32_t users;  /* the CPUs that are sampling */
    uint32_t period; /* the one that was last wanted */
    uint32_t pacing; /* the one that the board was last given */
    bool busy;
};

/* After bp_x86_init(), on each CPU. Samples of cpu-clock and task-clock then come from `timer`. */
void bp_x86_add_timer(struct bp_cpu *cpu, struct bp_x86_timer *timer);

#endif
