/* Yielding, and choosing CPUs, with the names that Linux has for them. */
#ifndef _SCHED_H_
#define _SCHED_H_

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    unsigned long __mask;
} cpu_set_t;

#define CPU_SETSIZE 64
#define __CPU_BIT(cpu) ((unsigned)(cpu) < CPU_SETSIZE ? 1UL << (unsigned)(cpu) % CPU_SETSIZE : 0)
#define CPU_ZERO(set) ((void)((set)->__mask = 0))
#define CPU_SET(cpu, set) ((void)((set)->__mask |= __CPU_BIT(cpu)))
#define CPU_CLR(cpu, set) ((void)((set)->__mask &= ~__CPU_BIT(cpu)))
#define CPU_ISSET(cpu, set) (((set)->__mask & __CPU_BIT(cpu)) != 0)
#define CPU_COUNT(set) __builtin_popcountl((set)->__mask)

int sched_yield(void);
int sched_getcpu(void);
/* The first argument is a thread's id, or 0 for the caller. */
int sched_setaffinity(pid_t, size_t, const cpu_set_t *);
int sched_getaffinity(pid_t, size_t, cpu_set_t *);

#ifdef __cplusplus
}
#endif

#endif
