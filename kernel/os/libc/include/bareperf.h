/*
 * What a program of the reference kernel can do beyond C and POSIX: count its own events, mark
 * regions, and add to a recording. On failure a function returns -1 and sets errno.
 */
#ifndef BAREPERF_H
#define BAREPERF_H

#include <stddef.h>
#include <stdint.h>

#include "kernel/counter/event.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Regions. `bareperf stat` prints each one's counts, less the cost of the marks. They nest. */

/* A name is cut to 63 bytes. */
void bareperf_region_begin(const char *name);
void bareperf_region_end(void);

/* Payloads. `bareperf script` prints them. With nothing recording, they go nowhere. */

/* Puts up to 512 bytes into the stream. */
int bareperf_emit(uint32_t tag, const void *data, size_t size);
/* Puts up to 64 bytes on each later sample of this thread. NULL and 0 end that. */
int bareperf_label_samples(uint32_t tag, const void *data, size_t size);

/* Counters. Each belongs to the thread that opened it, and closes at that one's exit or exec. */

/* Where running < enabled, the event had to share a counter: scale the value by their ratio. */
struct bareperf_count {
    uint64_t value;
    uint64_t enabled; /* both in nanoseconds */
    uint64_t running;
};

/*
 * Returns a counter, stopped. The event has no period; with no flags, it counts in both modes.
 * ENOTSUP if this CPU lacks it, EMFILE if too many are open.
 */
int bareperf_open(const struct bp_event *event);
int bareperf_start(int counter);
int bareperf_stop(int counter);
int bareperf_read(int counter, struct bareperf_count *count);
int bareperf_close(int counter);

/* Tasks and files. */

struct bareperf_task {
    int32_t pid;
    int32_t tid;
    int32_t parent;
    int32_t cpu; /* where it last ran */
    int32_t sleeping;
    char name[16];
    uint64_t nanoseconds; /* that it has run for */
};

/* Names the calling thread. A name is cut to 15 bytes. */
int bareperf_set_name(const char *name);
/* Threads of all processes, the kernel's own included. */
long bareperf_task_count(void);
/* Describes the task with the lowest id above `tid`. ESRCH after the last. */
int bareperf_next_task(int32_t tid, struct bareperf_task *task);
/* The names of the files that can be executed, from index 0. ENOENT after the last. */
int bareperf_file_name(size_t index, char *name, size_t size);
/* Makes the caller and its later children a group, for kill(-pid) and, if wanted, for Ctrl-C. */
int bareperf_new_group(int foreground);

/* For tests of bareperf itself. */

enum bareperf_test {
    BAREPERF_TEST_PANIC,
    BAREPERF_TEST_HANG, /* with interrupts off */
    BAREPERF_TEST_TRIPLE_FAULT,
    /* Each runs a loop in the kernel: `argument` rounds of two instructions. */
    BAREPERF_TEST_REGION,     /* as the region "kernel loop" */
    BAREPERF_TEST_PAYLOAD,    /* after emitting "from the kernel", and with that on its samples */
    BAREPERF_TEST_STRAY_NMIS, /* returns how many NMIs no PMU has claimed */
};

#define BAREPERF_TEST_TAG 0x6b

long bareperf_test_bench(enum bareperf_test test, uint32_t argument);

#ifdef __cplusplus
}
#endif

#endif
