/* The regions that a PROGRAM marks. Only its kernel's own counters see those, in a run of its own.
 */
#ifndef HOST_CHECK_REGIONS_H
#define HOST_CHECK_REGIONS_H

#include "host/check/benchmark.h"

/* The function by which a program marks one. */
#define REGION_MARK "bareperf_region_begin"

/* Adds each region's counts, as stat gives them. */
bool regions_measure(const struct benchmark *benchmark, struct figures *figures, GError **error);

#endif
