/* Time, in nanoseconds since boot, and sleeping for a while. */
#ifndef KERNEL_OS_CLOCK_H
#define KERNEL_OS_CLOCK_H

#include "boards/board.h"

constexpr uint64_t MICROSECOND = 1000;
constexpr uint64_t MILLISECOND = 1000 * MICROSECOND;
constexpr uint64_t SECOND = 1000 * MILLISECOND;

void clock_init(const struct board *board);
uint64_t clock_tick_length(void);
uint64_t clock_now(void);
uint64_t tsc_to_nanoseconds(uint64_t cycles);

/* Sleeps until the first tick after that long, or until the task is killed. */
void clock_sleep(uint64_t duration);

/* From one CPU's tick. */
void clock_wake_sleepers(void);

#endif
