/* The maps of Linux and its modules, and where their names come from. */
#ifndef HOST_PERFDATA_KERNEL_H
#define HOST_PERFDATA_KERNEL_H

#include "host/stream/record.h"
#include "host/symbols/images.h"

struct perfdata_kernel {
    struct images *images;
    const char *release;         /* as the file gives it, or nullptr */
    struct object *module_names; /* a list that was made in the recorded boot, or nullptr */
};

bool perfdata_is_kernel(const char *path);

/* "[name]", as perf shows a module; or nullptr if it is none. Free it with g_free(). */
char *perfdata_module_name(const char *path);

/* Each finds symbols for a map, and sets it up so that the stream reaches them. */
void perfdata_place_kernel(struct perfdata_kernel *kernel, const char *path,
                           struct mmap_record *map);
void perfdata_place_module(const struct perfdata_kernel *kernel, struct mmap_record *map);

#endif
