/*
 * Where a kernel's images lie in an exported file. perf misreads a module's second map, and maps
 * that overlap. So each image has one place for good, and its frames are moved there.
 */
#ifndef HOST_PERFDATA_MODULES_H
#define HOST_PERFDATA_MODULES_H

#include "host/symbols/image.h"

struct perfdata_module {
    const struct image *image;
    struct segment text; /* at its own address */
    uint64_t bias;
};

/* `modules` is an array of those. The pointers are good until the next is added. */
const struct perfdata_module *perfdata_module_find(const GArray *modules,
                                                   const struct image *image);

/* At `bias`, unless another is there. `segment` serves if its file has no .text section. */
const struct perfdata_module *perfdata_module_add(GArray *modules, const struct image *image,
                                                  struct segment segment, uint64_t bias);

/* `start`, or if a module is in the way of `size` bytes there, a place far from it. */
uint64_t perfdata_modules_avoid(const GArray *modules, uint64_t start, uint64_t size);

#endif
