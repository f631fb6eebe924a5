/* Finds the shared area in a target's memory. */
#ifndef HOST_LINK_SCAN_H
#define HOST_LINK_SCAN_H

#include <glib.h>

#include "kernel/counter/control.h"

/* A file of RAM, or an ELF dump of it, mapped whole. */
struct memory_image {
    int fd;
    uint8_t *bytes;
    size_t size;
};

/* `size` is the room from the control block to the end of the memory that it lies in. */
struct shared_area {
    uint8_t *start;
    size_t size;
};

/* Of several boots' areas, finds the latest. Holes in the file are not read. */
bool scan_for_area(const struct memory_image *image, struct shared_area *area, GError **error);

/* Copies the control block, and checks that all that it leads to lies within the area. */
bool area_read_control(const struct shared_area *area, struct bp_control *control, GError **error);

/* Whether a file that starts so is a dump in one of the kdump formats, which cannot be searched. */
bool scan_is_compressed(const void *start, size_t size);

#endif
