/* The built-in workloads, which every boot of the reference kernel carries. */
#ifndef HOST_MACHINE_WORKLOADS_H
#define HOST_MACHINE_WORKLOADS_H

#include <glib.h>

/* Sorted. */
GStrv workload_names(void);

char *workload_path(const char *name);

#endif
