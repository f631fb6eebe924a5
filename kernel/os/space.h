/*
 * A program's address space. Every page comes on demand: zeroed, or from the program's file.
 *
 * While a space has several threads, no mapping is ever removed or changed. So no CPU need tell
 * another to flush its TLB, and a page that an NMI finds mapped stays mapped.
 */
#ifndef KERNEL_OS_SPACE_H
#define KERNEL_OS_SPACE_H

#include "kernel/os/abi.h"
#include "kernel/os/elf.h"
#include "kernel/os/file.h"
#include "kernel/os/spinlock.h"

struct space {
    struct spinlock lock;
    uint64_t *root; /* nullptr if it has no memory: a kernel thread's, or a dying process's */
    struct file *file;
    struct program program;
    uint64_t heap_start;
    uint64_t heap_end;
};

enum fault {
    FAULT_MINOR,
    FAULT_MAJOR, /* the page came from the file */
    FAULT_ILLEGAL,
    FAULT_NO_MEMORY,
};

/* Both return 0, or a negated error and leave nothing to destroy. */
long space_create(struct space *space, const char *path);
long space_copy(struct space *copy, struct space *original);

/* No CPU may be using the memory. Until the space is destroyed, it can still be described. */
void space_free_memory(struct space *space);
void space_destroy(struct space *space);

/* Makes this CPU use the space, or the kernel's own table if it has no memory. */
void space_activate(const struct space *space);

enum fault space_fault(struct space *space, uint64_t address, bool write);

/* Returns the heap's old end, or a negated error. The space is active on this CPU. */
long space_resize_heap(struct space *space, int64_t change, bool only_thread);

/* These go through the direct map, so the kernel never faults. False for a bad address. */
bool space_read(struct space *space, void *to, uint64_t from, size_t size);
bool space_write(struct space *space, uint64_t to, const void *from, size_t size);
/* Returns the length, or a negated error; a string that is too long is cut, and gives E2BIG. */
long space_read_text(struct space *space, char *to, uint64_t from, size_t size);

/* Whether the page at this user address is mapped on this CPU now. Safe in an NMI. */
bool user_page_is_mapped(uint64_t address);

#endif
