/* The types of <pthread.h>, which <sys/types.h> has too. */
#ifndef _SYS__PTHREADTYPES_H_
#define _SYS__PTHREADTYPES_H_

#include <machine/_default_types.h>

typedef struct __thread_block *pthread_t;

typedef struct {
    int __detach_state;
} pthread_attr_t;

typedef struct {
    __uint32_t __state;
} pthread_mutex_t;

typedef struct {
    __uint32_t __signals;
} pthread_cond_t;

typedef struct {
    __uint32_t __count;
    __uint32_t __arrived;
    __uint32_t __round;
} pthread_barrier_t;

typedef struct {
    pthread_mutex_t __mutex;
    int __done;
} pthread_once_t;

/* These have no settings: pass NULL. */
typedef struct __no_attributes pthread_mutexattr_t, pthread_condattr_t, pthread_barrierattr_t;

#endif
