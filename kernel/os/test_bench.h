/* The system call by which tests make the kernel misbehave, or use the core's marks itself. */
#ifndef KERNEL_OS_TEST_BENCH_H
#define KERNEL_OS_TEST_BENCH_H

#include <stdint.h>

/* `test` is an enum bareperf_test. */
long test_bench(uint64_t test, uint64_t argument);

#endif
