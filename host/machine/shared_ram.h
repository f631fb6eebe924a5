/* Makes the RAM of a user's QEMU a file that a memory link can open. */
#ifndef HOST_MACHINE_SHARED_RAM_H
#define HOST_MACHINE_SHARED_RAM_H

#include "host/machine/qemu_line.h"

/*
 * Adds the options for it to `line`, and returns the file, which has no name and goes when it is
 * closed. Returns -1 and changes nothing if the line arranges its memory itself.
 */
int shared_ram_add(const struct qemu_line *line);

#endif
