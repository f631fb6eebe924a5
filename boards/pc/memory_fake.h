/* The physical memory that the boot code maps, on the host. */
#ifndef BOARDS_PC_MEMORY_FAKE_H
#define BOARDS_PC_MEMORY_FAKE_H

#include "boards/pc/pc.h"

enum {
    FAKE_MULTIBOOT = 0x2badb002,
    FAKE_MULTIBOOT2 = 0x36d76289,
};

/* All zeros, but for `size` bytes at `address`. Any access past its end faults. */
void memory_fake_reset(uint64_t address, const void *bytes, size_t size);

#endif
