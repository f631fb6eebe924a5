/* Processes, memory and CPUs. newlib makes fork(), sbrk() and their like of the _r functions. */
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "kernel/os/libc/internal.h"

#define SAME(name) static_assert(ABI_##name == (name), #name)
SAME(ENOENT);
SAME(ESRCH);
SAME(E2BIG);
SAME(ENOEXEC);
SAME(EBADF);
SAME(ECHILD);
SAME(EAGAIN);
SAME(ENOMEM);
SAME(EFAULT);
SAME(EBUSY);
SAME(EINVAL);
SAME(EMFILE);
SAME(ENOSYS);
SAME(ENOTSUP);
SAME(SIGINT);
SAME(SIGILL);
SAME(SIGTRAP);
SAME(SIGFPE);
SAME(SIGKILL);
SAME(SIGSEGV);
SAME(WNOHANG);

enum {
    PAGE_BYTES = 4096,
    MAX_LISTED_ARGUMENTS = 256
};

void _exit(int status)
{
    system_call(SYS_EXIT, status, 0, 0);
    /* An instruction, so that the saved pc in a sample's chain is still in this function. */
    __builtin_trap();
}

int _fork_r(struct _reent *reent)
{
    int pid;

    /* The child must not inherit the heap from the middle of another thread's malloc(). */
    __malloc_lock(reent);
    pid = (int)checked_call(SYS_FORK, 0, 0, 0);
    __malloc_unlock(reent);
    if (pid == 0)
        __running_threads = 1;
    return pid;
}

int _execve_r(struct _reent *reent, const char *path, char *const *argv, char *const *envp)
{
    return (int)checked_call(SYS_EXECVE, (long)path, (long)argv, (long)envp);
}

REPLACEABLE int execv(const char *path, char *const argv[])
{
    return _execve_r(_REENT, path, argv, environ);
}

/* The kernel finds a program by its name alone, so there is no PATH to search. */
REPLACEABLE int execvp(const char *file, char *const argv[])
{
    return execv(file, argv);
}

REPLACEABLE int execl(const char *path, const char *first, ...)
{
    const char *argv[MAX_LISTED_ARGUMENTS] = {first};
    size_t last = 0;
    va_list rest;

    va_start(rest, first);
    while (argv[last] && last + 1 < MAX_LISTED_ARGUMENTS)
        argv[++last] = va_arg(rest, const char *);
    va_end(rest);
    return argv[last] ? fail_with(E2BIG) : execv(path, (char *const *)argv);
}

REPLACEABLE pid_t waitpid(pid_t pid, int *status, int flags)
{
    return (pid_t)checked_call(SYS_WAITPID, pid, (long)status, flags);
}

int _wait_r(struct _reent *reent, int *status)
{
    return waitpid(-1, status, 0);
}

int _kill_r(struct _reent *reent, int pid, int signal)
{
    return (int)checked_call(SYS_KILL, pid, signal, 0);
}

int _getpid_r(struct _reent *reent)
{
    return (int)query(QUERY_PID);
}

REPLACEABLE pid_t getppid(void)
{
    return (pid_t)query(QUERY_PARENT);
}

REPLACEABLE pid_t gettid(void)
{
    return (pid_t)query(QUERY_TID);
}

void *_sbrk_r(struct _reent *reent, ptrdiff_t change)
{
    return (void *)checked_call(SYS_SBRK, change, 0, 0);
}

REPLACEABLE long sysconf(int name)
{
    switch (name) {
    case _SC_PAGESIZE:
        return PAGE_BYTES;
    case _SC_CLK_TCK:
        return CLOCKS_PER_SEC;
    case _SC_NPROCESSORS_CONF:
    case _SC_NPROCESSORS_ONLN:
        return query(QUERY_CPU_COUNT);
    case _SC_PHYS_PAGES:
        return query(QUERY_TOTAL_PAGES);
    case _SC_AVPHYS_PAGES:
        return query(QUERY_FREE_PAGES);
    default:
        return fail_with(EINVAL);
    }
}

REPLACEABLE int sched_yield(void)
{
    return (int)system_call(SYS_YIELD, 0, 0, 0);
}

REPLACEABLE int sched_getcpu(void)
{
    return (int)query(QUERY_CPU);
}

REPLACEABLE int sched_setaffinity(pid_t tid, size_t size, const cpu_set_t *cpus)
{
    if (size < sizeof *cpus)
        return fail_with(EINVAL);
    return (int)checked_call(SYS_SET_AFFINITY, tid, (long)cpus->__mask, 0);
}

REPLACEABLE int sched_getaffinity(pid_t tid, size_t size, cpu_set_t *cpus)
{
    long mask = size < sizeof *cpus ? fail_with(EINVAL) : checked_call(SYS_GET_AFFINITY, tid, 0, 0);

    if (mask < 0)
        return -1;
    cpus->__mask = mask;
    return 0;
}
