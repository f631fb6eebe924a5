/* The locks that newlib asks of a port. All are recursive. */
#include <pthread.h>
#include <sys/lock.h>

#include "kernel/os/libc/internal.h"

enum {
    STREAM_LOCKS = 16
};

struct __lock {
    struct __thread_block *owner;
    pthread_mutex_t mutex;
    unsigned depth;
};

struct __lock __lock___sinit_recursive_mutex, __lock___sfp_recursive_mutex;
struct __lock __lock___atexit_recursive_mutex, __lock___at_quick_exit_mutex;
struct __lock __lock___malloc_recursive_mutex, __lock___env_recursive_mutex;
struct __lock __lock___tz_mutex, __lock___arc4random_mutex;

/* Only streams make locks. There are no files, so a few are enough, and the rest may share. */
void __retarget_lock_init_recursive(_LOCK_T *lock)
{
    static struct __lock locks[STREAM_LOCKS];
    static unsigned made;

    *lock = &locks[__atomic_fetch_add(&made, 1, __ATOMIC_RELAXED) % STREAM_LOCKS];
}

void __retarget_lock_close_recursive(_LOCK_T lock)
{
    (void)lock;
}

void __retarget_lock_acquire_recursive(_LOCK_T lock)
{
    if (__atomic_load_n(&lock->owner, __ATOMIC_RELAXED) != this_thread()) {
        pthread_mutex_lock(&lock->mutex);
        __atomic_store_n(&lock->owner, this_thread(), __ATOMIC_RELAXED);
    }
    lock->depth++;
}

void __retarget_lock_release_recursive(_LOCK_T lock)
{
    if (--lock->depth > 0)
        return;
    __atomic_store_n(&lock->owner, nullptr, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock->mutex);
}

void __retarget_lock_acquire(_LOCK_T lock)
{
    __retarget_lock_acquire_recursive(lock);
}

void __retarget_lock_release(_LOCK_T lock)
{
    __retarget_lock_release_recursive(lock);
}
