/* Decides whether a QEMU binary can carry the virtual PMU. */
#ifndef HOST_VPMU_ADMIT_H
#define HOST_VPMU_ADMIT_H

#include <glib.h>

/*
 * Returns the path of the plugin with which `qemu` (a path, or a name in PATH) counts a test guest
 * exactly. A pass is remembered in the user's cache folder, until QEMU or the plugin changes.
 */
char *vpmu_admit(const char *qemu, GError **error);

#endif
