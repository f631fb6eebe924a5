/* Runs a benchmark. It changes this process's folder and standard streams for good. */
#ifndef HOST_CHECK_MEASURE_H
#define HOST_CHECK_MEASURE_H

#include "host/check/benchmark.h"

/*
 * Returns the figures of a run that was seen to end well, and in which every event was counted.
 * With `twice`, a second run must be within the limits of the first.
 */
struct figures *benchmark_measure(struct benchmark *benchmark, bool twice, GError **error);

#endif
