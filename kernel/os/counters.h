/* The system calls behind <bareperf.h>. Each returns a negated error on failure. */
#ifndef KERNEL_OS_COUNTERS_H
#define KERNEL_OS_COUNTERS_H

#include "kernel/os/sched.h"

/* The core opens, starts and closes measurements for one caller at a time. */
extern struct mutex measurements_lock;

long counter_open(uint64_t event_address);
long counter_set_running(uint64_t handle, bool running);
long counter_read(uint64_t handle, uint64_t count_address);
long counter_close(uint64_t handle);
void counters_close_all(void);

long mark_emit(uint32_t tag, uint64_t address, size_t size);
long mark_label(uint32_t tag, uint64_t address, size_t size);
/* EAGAIN asks the caller to mark the empty regions first, and then to try again. */
long mark_region_begin(uint64_t name_address);
long mark_region_end(void);

#endif
