/* What the files of the C library's glue share. None of these names is a program's to use. */
#ifndef KERNEL_OS_LIBC_INTERNAL_H
#define KERNEL_OS_LIBC_INTERNAL_H

#include <errno.h>
#include <reent.h>
#include <stddef.h>

#include "kernel/os/abi.h"

/* For names that C leaves to programs: one that defines `gettid` itself must still link. */
#define REPLACEABLE __attribute__((weak))

/* The FS base points here, and the thread's variables lie just below. */
struct __thread_block {
    struct __thread_block *self; /* first, as the ABI of thread-local storage demands */
    struct _reent *reent;
    void *(*function)(void *);
    void *value; /* the function's argument, and then its result */
    uint32_t alive;
    bool half_released; /* it has ended or been detached; whichever is second recycles it */
    struct __thread_block *next_spare;
    struct _reent own_reent;
};

extern unsigned __running_threads;

[[noreturn]] void __run_program(int argc, char **argv, char **envp);
[[noreturn]] void __run_thread(void);
void _start_thread(void);

/* The room that __make_thread_block() takes below `top`. */
size_t __thread_block_size(void);
/* Makes a fresh block and thread variables. For the same `top`, they are in the same place. */
struct __thread_block *__make_thread_block(char *top);

static inline struct __thread_block *this_thread(void)
{
    struct __thread_block *self;

    __asm__("mov %%fs:0, %0" : "=r"(self));
    return self;
}

static inline long system_call(enum abi_call number, long first, long second, long third)
{
    long result;

    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"((long)number), "D"(first), "S"(second), "d"(third)
                     : "rcx", "r11", "memory");
    return result;
}

/* The same, but as C reports failure: by -1 and errno. */
static inline long checked_call(enum abi_call number, long first, long second, long third)
{
    long result = system_call(number, first, second, third);

    if (result >= 0)
        return result;
    errno = (int)-result;
    return -1;
}

static inline int fail_with(int error)
{
    errno = error;
    return -1;
}

static inline long query(enum abi_query what)
{
    return system_call(SYS_QUERY, what, 0, 0);
}

static inline void futex_wait(uint32_t *word, uint32_t value)
{
    system_call(SYS_FUTEX_WAIT, (long)word, value, 0);
}

static inline void futex_wake(uint32_t *word, int count)
{
    system_call(SYS_FUTEX_WAKE, (long)word, count, 0);
}

#endif
