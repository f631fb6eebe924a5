/* The kernel thread that answers the host, and the services that it offers. */
#ifndef KERNEL_OS_AGENT_H
#define KERNEL_OS_AGENT_H

#include <stdint.h>

/* Once all CPUs are up. */
void agent_start(void);

/* From the first CPU's tick. */
void agent_tick(void);

/* These two need the task lock. */
void agent_process_ended(uint32_t pid, uint32_t status);
void agent_want_input(void);

#endif
