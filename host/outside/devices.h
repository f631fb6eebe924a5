/* What QEMU's arguments say about a machine's images, and about whether its runs repeat. */
#ifndef HOST_OUTSIDE_DEVICES_H
#define HOST_OUTSIDE_DEVICES_H

#include "host/machine/qemu_line.h"

/* The files of -kernel, -initrd and -device loader, as absolute paths. */
GPtrArray *devices_loaded_files(const struct qemu_line *line, const char *folder);

/* Whether QEMU's main thread is left to serve the disks, as the plugin needs to steady them. */
bool devices_can_be_steadied(const struct qemu_line *line);

/* The arguments for networks and disks that follow the host's pace all the same; or nullptr. */
char *devices_unrepeatable(const struct qemu_line *line);

#endif
