/* What QEMU's arguments say about a machine's images, and about whether its runs repeat. */
#ifndef HOST_OUTSIDE_DEVICES_H
#define HOST_OUTSIDE_DEVICES_H

#include "host/machine/qemu_line.h"

/* The files of -kernel, -initrd and -device loader, as absolute paths. */
GPtrArray *devices_loaded_files(const struct qemu_line *line, const char *folder);

/* The arguments for disks and networks, which follow the host's pace; or NULL. */
char *devices_unrepeatable(const struct qemu_line *line);

#endif
