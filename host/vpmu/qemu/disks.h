/* What the face that makes disks repeat has found. */
#ifndef HOST_VPMU_QEMU_DISKS_H
#define HOST_VPMU_QEMU_DISKS_H

#include <stdbool.h>

/* Whether a virtio disk had several requests at once, which finish in the host's order. */
bool disks_have_raced(void);

#endif
