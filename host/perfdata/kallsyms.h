/* The symbols of a Linux kernel that ran on this machine. */
#ifndef HOST_PERFDATA_KALLSYMS_H
#define HOST_PERFDATA_KALLSYMS_H

#include "host/symbols/object.h"

/* The text of /proc/kallsyms, which is read only once an address needs a name. May be nullptr. */
struct object *kallsyms_open(const char *path);

/* The symbols of one module. `list` must outlive their use. */
struct object *kallsyms_open_part(struct object *list, uint64_t start, uint64_t size);

/* 0 if the file or the name is missing, or if the kernel hides its addresses. */
uint64_t kallsyms_find(const char *path, const char *name);

/* Empty if it has none. */
struct build_id running_kernel_build_id(void);

#endif
