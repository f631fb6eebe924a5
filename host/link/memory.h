/* The memory link: a target's RAM as a file, live or left over, or an ELF dump of it. */
#ifndef HOST_LINK_MEMORY_H
#define HOST_LINK_MEMORY_H

#include "host/link/link.h"

extern const struct link_type memory_link;

/* Whether a file is memory or a dump, by its first bytes and its size, and not text. */
bool memory_is_image(const char *path);

#endif
