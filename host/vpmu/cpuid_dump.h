/* Makes a CPU model of a real machine's CPUID. */
#ifndef HOST_VPMU_CPUID_DUMP_H
#define HOST_VPMU_CPUID_DUMP_H

#include "host/vpmu/cpu_model.h"

/*
 * The struct vpmu_leaf of the first CPU in a dump by `cpuid -r`, AIDA64 or libcpuid, among any
 * other text. The array is empty if there is none.
 */
GArray *vpmu_dump_parse(const char *text);

/* Whether it goes on to the last extended leaves. A cut one would pass for a poorer CPU. */
bool vpmu_dump_is_whole(GArray *leaves);

/*
 * A model's file, with the leaves that decide the PMU. Its geometry is the `known` one or, if that
 * is nullptr, the caches that the other leaves describe.
 */
char *vpmu_dump_to_model(GArray *leaves, const struct vpmu_geometry *known);

#endif
