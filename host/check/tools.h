/* The versions of the tools behind a run. Each is nullptr if it cannot be found out. */
#ifndef HOST_CHECK_TOOLS_H
#define HOST_CHECK_TOOLS_H

#include <glib.h>

/* What these ELF files say that they were built by: sorted, and each once. */
char *tools_compilers(const GPtrArray *files);

/* Such as "7.2.22". `qemu` is a path or a name in PATH; nullptr is the usual one. */
char *tools_qemu_version(const char *qemu);

#endif
