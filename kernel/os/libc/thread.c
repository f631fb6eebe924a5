/* Creating and ending threads. Each runs on one of the kernel's row of stacks. */
#include <pthread.h>
#include <stdlib.h>

#include "kernel/os/libc/internal.h"

void __sinit(struct _reent *reent);

static pthread_mutex_t stacks_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned stacks_used = 1;
static struct __thread_block *spare_threads;

static void await_end(struct __thread_block *thread)
{
    while (__atomic_load_n(&thread->alive, __ATOMIC_ACQUIRE))
        futex_wait(&thread->alive, true);
}

static void recycle(struct __thread_block *thread)
{
    /* The first thread's stack holds the program's arguments. */
    if (thread->reent == _GLOBAL_REENT)
        return;
    pthread_mutex_lock(&stacks_lock);
    thread->next_spare = spare_threads;
    spare_threads = thread;
    pthread_mutex_unlock(&stacks_lock);
}

static void release_half(struct __thread_block *thread)
{
    if (__atomic_exchange_n(&thread->half_released, true, __ATOMIC_ACQ_REL))
        recycle(thread);
}

/* Returns the top of a stack that no thread is on, or nullptr. */
static char *take_stack(void)
{
    struct __thread_block *spare;
    uintptr_t top = 0;

    pthread_mutex_lock(&stacks_lock);
    spare = spare_threads;
    if (spare)
        spare_threads = spare->next_spare;
    else if (stacks_used < USER_STACKS)
        top = USER_END - stacks_used++ * USER_STACK_SIZE;
    pthread_mutex_unlock(&stacks_lock);
    if (!spare)
        return (char *)top;
    await_end(spare); /* a detached thread recycles itself just before it ends */
    return (char *)(((uintptr_t)spare | (USER_STACK_SIZE - 1)) + 1);
}

int pthread_create(pthread_t *created, const pthread_attr_t *attributes, void *(*function)(void *),
                   void *argument)
{
    char *top = take_stack();
    struct __thread_block *thread;

    if (!top)
        return EAGAIN;
    /* exit() flushes the streams only if the first thread's state has met them. */
    __sinit(_GLOBAL_REENT);
    thread = __make_thread_block(top);
    thread->reent = &thread->own_reent;
    _REENT_INIT_PTR_ZEROED(thread->reent);
    thread->function = function;
    thread->value = argument;
    thread->half_released = attributes && attributes->__detach_state == PTHREAD_CREATE_DETACHED;
    *created = thread;

    __atomic_add_fetch(&__running_threads, 1, __ATOMIC_RELAXED);
    if (system_call(SYS_THREAD_CREATE, (long)_start_thread, (long)(top - __thread_block_size()),
                    (long)thread) >= 0)
        return 0;
    __atomic_sub_fetch(&__running_threads, 1, __ATOMIC_RELAXED);
    thread->alive = false;
    recycle(thread);
    return EAGAIN;
}

void __run_thread(void)
{
    struct __thread_block *self = this_thread();

    pthread_exit(self->function(self->value));
}

void pthread_exit(void *result)
{
    struct __thread_block *self = this_thread();

    if (__atomic_sub_fetch(&__running_threads, 1, __ATOMIC_ACQ_REL) == 0)
        exit(EXIT_SUCCESS);
    self->value = result;
    _reclaim_reent(self->reent);
    release_half(self);
    system_call(SYS_THREAD_EXIT, (long)&self->alive, 0, 0);
    __builtin_trap(); /* as in _exit() */
}

int pthread_join(pthread_t thread, void **result)
{
    if (thread == this_thread())
        return EDEADLK;
    await_end(thread);
    if (result)
        *result = thread->value;
    recycle(thread);
    return 0;
}

int pthread_detach(pthread_t thread)
{
    release_half(thread);
    return 0;
}

pthread_t pthread_self(void)
{
    return this_thread();
}

int pthread_equal(pthread_t first, pthread_t second)
{
    return first == second;
}

int pthread_setname_np(pthread_t thread, const char *name)
{
    if (thread != this_thread())
        return ENOTSUP;
    return (int)-system_call(SYS_SET_NAME, (long)name, 0, 0);
}

int pthread_attr_init(pthread_attr_t *attributes)
{
    attributes->__detach_state = PTHREAD_CREATE_JOINABLE;
    return 0;
}

int pthread_attr_destroy(pthread_attr_t *attributes)
{
    (void)attributes;
    return 0;
}

int pthread_attr_setdetachstate(pthread_attr_t *attributes, int state)
{
    attributes->__detach_state = state;
    return 0;
}

int pthread_attr_setstacksize(pthread_attr_t *attributes, size_t size)
{
    (void)attributes;
    return size <= USER_STACK_SIZE ? 0 : EINVAL;
}
