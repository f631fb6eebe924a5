/* Mutexes, condition variables and barriers, over the kernel's futex. */
#include <limits.h>
#include <pthread.h>

#include "kernel/os/libc/internal.h"

enum mutex_state {
    FREE,
    HELD,
    CONTENDED /* someone may be asleep on it */
};

int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    mutex->__state = FREE;
    return attributes ? ENOTSUP : 0;
}

int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    return mutex->__state == FREE ? 0 : EBUSY;
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return __sync_bool_compare_and_swap(&mutex->__state, FREE, HELD) ? 0 : EBUSY;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    if (pthread_mutex_trylock(mutex) == 0)
        return 0;
    while (__atomic_exchange_n(&mutex->__state, CONTENDED, __ATOMIC_ACQUIRE) != FREE)
        futex_wait(&mutex->__state, CONTENDED);
    return 0;
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    if (__atomic_exchange_n(&mutex->__state, FREE, __ATOMIC_RELEASE) == CONTENDED)
        futex_wake(&mutex->__state, 1);
    return 0;
}

int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
    condition->__signals = 0;
    return attributes ? ENOTSUP : 0;
}

int pthread_cond_destroy(pthread_cond_t *condition)
{
    (void)condition;
    return 0;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    uint32_t signals = __atomic_load_n(&condition->__signals, __ATOMIC_RELAXED);

    pthread_mutex_unlock(mutex);
    futex_wait(&condition->__signals, signals);
    return pthread_mutex_lock(mutex);
}

static int wake(pthread_cond_t *condition, int count)
{
    __atomic_add_fetch(&condition->__signals, 1, __ATOMIC_RELAXED);
    futex_wake(&condition->__signals, count);
    return 0;
}

int pthread_cond_signal(pthread_cond_t *condition)
{
    return wake(condition, 1);
}

int pthread_cond_broadcast(pthread_cond_t *condition)
{
    return wake(condition, INT_MAX);
}

int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attributes,
                         unsigned count)
{
    *barrier = (pthread_barrier_t){.__count = count};
    if (count == 0)
        return EINVAL;
    return attributes ? ENOTSUP : 0;
}

int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    return barrier->__arrived ? EBUSY : 0;
}

int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    uint32_t round = __atomic_load_n(&barrier->__round, __ATOMIC_ACQUIRE);

    if (__atomic_add_fetch(&barrier->__arrived, 1, __ATOMIC_ACQ_REL) == barrier->__count) {
        barrier->__arrived = 0;
        __atomic_add_fetch(&barrier->__round, 1, __ATOMIC_RELEASE);
        futex_wake(&barrier->__round, INT_MAX);
        return PTHREAD_BARRIER_SERIAL_THREAD;
    }
    while (__atomic_load_n(&barrier->__round, __ATOMIC_ACQUIRE) == round)
        futex_wait(&barrier->__round, round);
    return 0;
}

int pthread_once(pthread_once_t *once, void (*function)(void))
{
    pthread_mutex_lock(&once->__mutex);
    if (!once->__done)
        function();
    once->__done = true;
    return pthread_mutex_unlock(&once->__mutex);
}
