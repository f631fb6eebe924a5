/*
 * The counter core, as a kernel calls it.
 *
 * A function that takes a CPU runs on that CPU, with interrupts off; only bp_nmi() may be called
 * in an NMI. The rest run in a thread, one at a time, and may wait for other CPUs. "The task lock"
 * is whichever lock the port's each_task holds.
 */
#ifndef BP_COUNTER_H
#define BP_COUNTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/counter/state.h"

/* Set-up */

struct bp_setup {
    const struct bp_port *port;
    /* BP_AREA_SIZE() bytes, physically contiguous, aligned to BP_AREA_ALIGNMENT. */
    void *area;
    size_t area_size;
    uint32_t cpus;
    uint64_t clock_hz;        /* the TSC's rate */
    uintptr_t kernel_base;    /* lower addresses are user code; 0 if there is none */
    uint64_t boot_id;         /* optional: greater with each boot, as the time of day is */
    struct bp_bytes build_id; /* optional: lets the host check the kernel's image */
};

/*
 * BP_NO_MEMORY if the area is too small. BP_INVALID if it is misaligned, if there is no clock, or
 * if there are several CPUs and no each_cpu.
 */
enum bp_status bp_init(struct bp_system *system, const struct bp_setup *setup);

/* Once for each CPU, numbered from 0, before anything is opened. The HAL's set-up comes next. */
void bp_cpu_init(struct bp_cpu *cpu, struct bp_system *system, uint32_t index);

/* Measurements */

/*
 * Opens settings->event_count events, stopped. On failure nothing has changed, and
 * measurement->culprit says what was refused.
 */
enum bp_status bp_open(struct bp_measurement *measurement, struct bp_system *system,
                       const struct bp_settings *settings, const struct bp_event *events);
void bp_start(struct bp_measurement *measurement);
/* One that writes the buffers ends here; any other can be started again. */
void bp_stop(struct bp_measurement *measurement);
/* Each event's sum over all CPUs and tasks, those that have exited included. */
void bp_read(const struct bp_measurement *measurement, struct bp_tally *totals);
void bp_close(struct bp_measurement *measurement);

/*
 * Writes what had to wait for a thread or for room in the rings: the task table, per-thread counts
 * and final counts. Returns whether nothing is left. The agent calls it; with no agent, call it
 * after draining the rings. bp_is_behind() is cheap, may run in an interrupt, and says when to.
 */
bool bp_catch_up(struct bp_system *system);
bool bp_is_behind(const struct bp_system *system);

/*
 * With no agent: prints each sealed block through put_char, and frees it. After bp_stop() it
 * prints the open ones too. `bareperf pull` reads a console log that holds this text.
 */
void bp_print_blocks(struct bp_system *system);

/* Tells the host that the kernel has panicked. Safe anywhere. */
void bp_crashed(struct bp_system *system);

/* Hooks for the kernel's own events */

/*
 * Returns whether the NMI was a PMU's. NMIs must not nest. A HAL may wrap this, to claim the NMIs
 * that come late too.
 */
bool bp_nmi(struct bp_cpu *cpu, const struct bp_frame *interrupted);

/* From each CPU's timer interrupt, about every millisecond. */
void bp_tick(struct bp_cpu *cpu, const struct bp_frame *interrupted);

/* A page fault that was served. It is major if the task had to wait for a device. */
void bp_page_fault(struct bp_cpu *cpu, const struct bp_frame *faulted, uintptr_t address,
                   bool major);

void bp_switch_counters(struct bp_cpu *cpu, struct bp_task *next);

/* Just before the CPU goes to another task. `next` is NULL for the idle loop. */
static inline void bp_switch(struct bp_cpu *cpu, struct bp_task *next)
{
    if (cpu->open)
        bp_switch_counters(cpu, next);
    else
        cpu->task = next;
}

/* Tasks. All of these need the task lock, held together with the change that they report. */

/* Sets up a new task, before it runs. A thread has its parent's pid. `parent` may be NULL. */
void bp_task_fork(struct bp_cpu *cpu, struct bp_task *child, const struct bp_task *parent,
                  struct bp_task_id id);
/* The task is the running one, or runs nowhere. Free it only when no CPU has it as its task. */
void bp_task_exit(struct bp_cpu *cpu, struct bp_task *task, uint32_t status);
void bp_task_comm(struct bp_cpu *cpu, const struct bp_task *task, const char *name,
                  enum bp_comm_cause cause);

/* A loadable segment of an ELF file. Report those that hold data too, to name data addresses. */
struct bp_map {
    uint64_t start;
    uint64_t length;
    uint64_t file_offset;
    struct bp_bytes build_id;
    const char *path;
};

/* `task` is NULL for a map of the kernel. */
void bp_task_map(struct bp_cpu *cpu, const struct bp_task *task, const struct bp_map *map);

/* These three act on the running task alone, and wait for no other CPU. */
void bp_task_resume(struct bp_cpu *cpu, const struct bp_measurement *measurement);
void bp_task_pause(struct bp_cpu *cpu, const struct bp_measurement *measurement);
void bp_task_read(struct bp_cpu *cpu, const struct bp_measurement *measurement,
                  struct bp_tally *tallies);

/* Marks. They concern the running task, and need no lock. */

/* The task is about to die of this exception. */
void bp_task_fault(struct bp_cpu *cpu, uint32_t vector, uintptr_t pc, uintptr_t address);

/* Puts a payload into the stream. BP_INVALID past BP_PAYLOAD_MAX bytes. */
enum bp_status bp_emit(struct bp_cpu *cpu, uint32_t tag, struct bp_bytes payload);

/* Puts one on each later sample of the task; NULL data ends that. BP_INVALID past BP_LABEL_MAX. */
enum bp_status bp_label_samples(struct bp_cpu *cpu, uint32_t tag, struct bp_bytes payload);

/*
 * Regions nest. The core keeps most of a mark's own cost out of the counts. To let the host take
 * off the rest, first mark a region named "" with one more region named "" inside it, twice, by
 * the same path as the real ones.
 */
void bp_region_begin(struct bp_cpu *cpu, enum bp_mark_origin origin, const char *name);
void bp_region_end(struct bp_cpu *cpu, enum bp_mark_origin origin);

#endif
