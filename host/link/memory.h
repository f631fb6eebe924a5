/* The memory link: a target's RAM as a file, live or left over, or an ELF dump of it. */
#ifndef HOST_LINK_MEMORY_H
#define HOST_LINK_MEMORY_H

#include "host/link/link.h"

extern const struct link_type memory_link;

/* The same link over a file that is open already. It keeps a descriptor of its own. */
struct link *memory_link_of(int fd, const char *name, GError **error);

/* Whether a file is memory or a dump, by its first bytes and its size, and not text. */
bool memory_is_image(const char *path);

#endif
