/*
 * A machine for tests of the core and the agent: a port, a HAL and a PMU, with no kernel. It keeps
 * what it can of a real one's habits: few counters, NMIs at awkward moments, and a slow reader.
 */
#ifndef BP_MACHINE_FAKE_H
#define BP_MACHINE_FAKE_H

#include <glib.h>

#include "kernel/counter/counter.h"

enum {
    MACHINE_CPUS = 4,
    MACHINE_COUNTERS = 6,
    MACHINE_TASKS = 512,
    MACHINE_RING = 64 * 1024,
    MACHINE_USER_PC = 0x401000,
    MACHINE_HZ = 1000000000,
    MACHINE_TICK = MACHINE_HZ / 1000,
};

struct machine {
    struct bp_system system;
    struct bp_cpu cpus[MACHINE_CPUS];
    struct bp_task tasks[MACHINE_TASKS];
    uint32_t task_count;
    bool reader_keeps_up;  /* each sealed block is taken at once */
    bool nmi_in_next_read; /* the next read of a counter runs into an overflow */
    uint64_t nmi_cost;     /* run-clock ticks that each NMI takes */
    unsigned starts;       /* how often a counter was programmed */
    unsigned holds;
    GPtrArray *blocks; /* of GBytes, as they were taken */
    GString *console;
};

extern struct machine machine;

/* A cmocka test that has a machine of its own. */
#define MACHINE_TEST(test) cmocka_unit_test_setup_teardown(test, machine_boot, machine_halt)

int machine_boot(void **state);
int machine_halt(void **state);

/* Moves to a CPU, for a call into the core. */
struct bp_cpu *machine_cpu(unsigned cpu);

/* A raw event that happens `weight` times for each unit of work. Only these are supported. */
struct bp_event machine_event(uint64_t weight, uint64_t period);

/* A new process, or with `thread` a new thread. Thread ids count from 1. */
struct bp_task *machine_fork(const struct bp_task *parent, bool thread);

/* Does units of work in user mode, each a tick of the clocks, and takes NMIs as they are due. */
void machine_run(unsigned cpu, uint64_t work);
/* The same for whole timer ticks, each ended by its interrupt. */
void machine_run_ticks(unsigned cpu, unsigned ticks);

/* Moves the sealed blocks to machine.blocks; with `open_too`, as at the end of a run. */
void machine_drain(bool open_too);

#endif
