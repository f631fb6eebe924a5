/* Instruments the blocks that QEMU translates. */
#ifndef HOST_VPMU_QEMU_TRANSLATE_H
#define HOST_VPMU_QEMU_TRANSLATE_H

#include "host/vpmu/qemu/api.h"

void translate_block(struct qemu_tb *tb);

/* QEMU has dropped every translation. The next ones have the parts of the model now wanted. */
void translations_flushed(void);

#endif
