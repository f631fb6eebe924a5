/* Physical memory, by the page. Pages are named by their addresses in the direct map. */
#ifndef KERNEL_OS_PAGE_H
#define KERNEL_OS_PAGE_H

#include "boards/board.h"

void page_init(const struct memory_map *free_memory);

/* Contiguous pages for `size` bytes, with whatever they held. nullptr if there are none. */
void *pages_allocate(size_t size);
void *pages_allocate_zeroed(size_t size);
void pages_free(void *pages, size_t size);

/* Before the other CPUs start. nullptr past the direct map. Firmware has made such memory uncached.
 */
void *page_map_device(struct memory_range range);

size_t page_total(void);
size_t page_free_count(void);

#endif
