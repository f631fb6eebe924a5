/* Runs a user's command so that each QEMU that it starts has the virtual PMU. */
#ifndef HOST_MACHINE_WRAP_H
#define HOST_MACHINE_WRAP_H

#include "host/vpmu/launch.h"

/*
 * Runs `command` on this terminal until it ends, and gives its status as a shell would.
 * `qemu` is the binary to start in place of the one that the command names, or NULL.
 * Fails if the options are bad, the command cannot start, or it starts no QEMU.
 */
bool wrap_run(const char *const *command, const char *qemu, const struct vpmu_options *options,
              int *status, GError **error);

#endif
