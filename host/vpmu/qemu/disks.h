/* What the face that makes disks repeat has found. */
#ifndef HOST_VPMU_QEMU_DISKS_H
#define HOST_VPMU_QEMU_DISKS_H

#include "host/vpmu/outside/protocol.h"

enum outside_disks disks_so_far(void);

#endif
