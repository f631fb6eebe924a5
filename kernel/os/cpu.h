/* Each CPU's own state, and its set-up. */
#ifndef KERNEL_OS_CPU_H
#define KERNEL_OS_CPU_H

#include "boards/board.h"
#include "hal/x86/hal.h"
#include "kernel/counter/state.h"
#include "kernel/os/entry.h"

enum {
    CPU_STACK_SIZE = 4096,
    GDT_ENTRIES = 7,
    FPU_STATE_SIZE = 832, /* x87, SSE and AVX */
};

/* The stacks that the IDT may name, counted from 1. */
enum special_stack {
    NMI_STACK = 1,
    DISASTER_STACK
};

struct __attribute__((packed)) tss {
    uint32_t reserved;
    void *kernel_sp;
    uint64_t unused[3];
    void *special_stacks[7];
    uint8_t reserved2[10];
    uint16_t io_map;
};

/* Values of known_stack_page that are no page. Under the second, an NMI must not store one. */
enum {
    NO_PAGE = 1,
    NO_PAGE_FOR_NOW
};

struct cpu {
    /* entry.h has the offsets of these three. */
    struct bp_cpu *core;
    uint64_t user_sp;
    struct tss tss;

    struct cpu *self;
    unsigned index;
    uint32_t apic_id;
    bool started;
    uint64_t gdt[GDT_ENTRIES];

    struct task *current;
    struct task *previous; /* set only during a switch */
    struct task *idle;
    unsigned ticks_left; /* of the current task's turn */
    uint64_t switch_time;
    uint64_t fs_base;

    struct bp_cpu core_state;
    struct bp_x86 hal_state;
    volatile uint64_t known_stack_page; /* the user page that an NMI last found mapped */
    uint64_t stray_nmis;                /* that no PMU claimed */

    alignas(16) uint8_t nmi_stack[CPU_STACK_SIZE];
    uint8_t disaster_stack[CPU_STACK_SIZE]; /* the CPU also starts on this one */
};

struct fpu_state {
    alignas(64) uint8_t bytes[FPU_STATE_SIZE];
};

extern struct cpu *cpus[BOARD_MAX_CPUS];
extern unsigned cpu_count;

/* Volatile, since a task may move to another CPU whenever it sleeps. */
static inline struct cpu *this_cpu(void)
{
    struct cpu *cpu;

    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(cpu) : "i"(offsetof(struct cpu, self)));
    return cpu;
}

/* Makes the state of every CPU. */
void cpus_create(const struct board *board);

/* Sets up the calling CPU's segments, system calls and floating point. Then this_cpu() works. */
void cpu_init(struct cpu *cpu);

void fpu_reset(struct fpu_state *state);
void fpu_save(struct fpu_state *state);
void fpu_restore(const struct fpu_state *state);

#endif
