/* A new mapping is the quickest way to four gigabytes of zeros. */
#include "boards/pc/memory_fake.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void memory_fake_reset(uint64_t address, const void *bytes, size_t size)
{
    if (mmap(physical_to_virtual(0), BOOT_MAPPED_BYTES, PROT_READ | PROT_WRITE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
        abort();
    memcpy(physical_to_virtual(address), bytes, size);
}
