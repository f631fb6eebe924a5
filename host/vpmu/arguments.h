/* Spells out QEMU's arguments for the virtual PMU. */
#ifndef HOST_VPMU_ARGUMENTS_H
#define HOST_VPMU_ARGUMENTS_H

#include "host/vpmu/launch.h"

/* What vpmu_add_arguments() appends, for that plugin file and options that have been checked. */
void vpmu_append_arguments(GPtrArray *arguments, const char *plugin,
                           const struct vpmu_cpu_model *model, const struct vpmu_options *options);

#endif
