/* Starting programs. What returns a long returns a negated error on failure. */
#ifndef KERNEL_OS_EXEC_H
#define KERNEL_OS_EXEC_H

#include "kernel/counter/buffer.h"

/* Replaces the caller's program. The arguments are user addresses. */
long exec_replace(uint64_t path, uint64_t argv, uint64_t envp);

/*
 * Makes a process with no parent, and returns its pid. It runs once it is released.
 * `arguments` is strings, each ended by a zero.
 */
long exec_spawn(const char *path, struct bp_bytes arguments);
void exec_release(uint32_t pid);

#endif
