/* Sleeping on a word of the process's memory, from which the C library builds its locks. */
#ifndef KERNEL_OS_FUTEX_H
#define KERNEL_OS_FUTEX_H

#include <stdint.h>

/* Sleeps, unless the word has changed from `value`. Returns 0 or a negated error. */
long futex_wait(uint64_t address, uint32_t value);
/* Wakes at most `count`, and returns how many. */
long futex_wake(uint64_t address, uint64_t count);

#endif
