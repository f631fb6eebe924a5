/* What the two files of the outside face share. */
#ifndef HOST_VPMU_QEMU_OUTSIDE_H
#define HOST_VPMU_QEMU_OUTSIDE_H

#include "host/vpmu/outside/observer.h"
#include "host/vpmu/qemu/plugin.h"

/* Reads guest memory at a linear address, within one page. */
bool outside_read(uint64_t address, void *bytes, size_t size);

/* Has the next look come sooner, if the observer now wants that. */
void outside_plan_look(void);

/* The face's hook for a block, once there is an observer. */
void outside_instrument(struct observer *observer, struct vpmu_block *block, struct qemu_tb *tb);

/* For plugin.block_callbacks, when calls are tracked or counts are exact. */
const struct block_callbacks *outside_block_callbacks(const struct vpmu_block *block);

#endif
