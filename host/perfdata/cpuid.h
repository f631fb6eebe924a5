/* How perf names a CPU: "AuthenticAMD,25,17,0" is the vendor, family, model and stepping. */
#ifndef HOST_PERFDATA_CPUID_H
#define HOST_PERFDATA_CPUID_H

#include "kernel/counter/control.h"

/* Sets the vendor and the signature, unless the text has another shape. */
void perfdata_parse_cpuid(const char *text, struct bp_pmu_report *pmu);

/* Free it with g_free(). */
char *perfdata_format_cpuid(const struct bp_pmu_report *pmu);

#endif
