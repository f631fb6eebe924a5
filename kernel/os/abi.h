/*
 * The border between the kernel and its programs. A system call is SYSCALL with its number in RAX
 * and its arguments in RDI, RSI and RDX. RAX returns a result, or a negated enum abi_error.
 */
#ifndef KERNEL_OS_ABI_H
#define KERNEL_OS_ABI_H

#include <stdint.h>

enum abi_call {
    SYS_EXIT, /* status */
    SYS_FORK,
    SYS_EXECVE,        /* path, argv, envp */
    SYS_WAITPID,       /* pid or -1, int *status, flags */
    SYS_KILL,          /* pid or -group, signal */
    SYS_THREAD_CREATE, /* entry, stack pointer, FS base */
    SYS_THREAD_EXIT,   /* uint32_t *alive, which is cleared and woken once the stack is free */
    SYS_SET_FS_BASE,   /* address */
    SYS_FUTEX_WAIT,    /* uint32_t *word, the value to sleep on */
    SYS_FUTEX_WAKE,    /* uint32_t *word, how many */
    SYS_SBRK,          /* change; returns the old break */
    SYS_READ,          /* fd, buffer, size */
    SYS_WRITE,         /* fd, buffer, size; may write less */
    SYS_CLOCK,         /* enum abi_clock; returns nanoseconds */
    SYS_SLEEP,         /* nanoseconds */
    SYS_YIELD,
    SYS_SET_AFFINITY, /* tid or 0, mask of CPUs */
    SYS_GET_AFFINITY, /* tid or 0 */
    SYS_QUERY,        /* enum abi_query */
    SYS_SET_NAME,     /* name */
    SYS_NEW_GROUP,    /* whether Ctrl-C is for it */
    SYS_NEXT_TASK,    /* tid, struct bareperf_task *: describes the task with the next higher id */
    SYS_FILE_NAME,    /* index, buffer, size */
    SYS_EMIT,         /* tag, data, size */
    SYS_LABEL,        /* tag, data, size */
    SYS_REGION_BEGIN, /* name; EAGAIN asks for the empty regions first */
    SYS_REGION_END,
    SYS_COUNTER_OPEN,  /* struct bp_event *; returns a handle */
    SYS_COUNTER_RUN,   /* handle, whether it counts */
    SYS_COUNTER_READ,  /* handle, struct bareperf_count * */
    SYS_COUNTER_CLOSE, /* handle */
    SYS_TEST_BENCH,    /* enum bareperf_test, argument */
};

enum abi_query {
    QUERY_PID,
    QUERY_TID,
    QUERY_PARENT,
    QUERY_CPU,
    QUERY_CPU_COUNT,
    QUERY_TOTAL_PAGES,
    QUERY_FREE_PAGES,
    QUERY_TASK_COUNT,
    QUERY_INTERACTIVE,
};

enum abi_clock {
    ABI_CLOCK_BOOT,
    ABI_CLOCK_PROCESS,
    ABI_CLOCK_THREAD
};

/* Errors, signals and wait statuses have newlib's numbers. */
enum abi_error {
    ABI_ENOENT = 2,
    ABI_ESRCH = 3,
    ABI_E2BIG = 7,
    ABI_ENOEXEC = 8,
    ABI_EBADF = 9,
    ABI_ECHILD = 10,
    ABI_EAGAIN = 11,
    ABI_ENOMEM = 12,
    ABI_EFAULT = 14,
    ABI_EBUSY = 16,
    ABI_EINVAL = 22,
    ABI_EMFILE = 24,
    ABI_ENOSYS = 88,
    ABI_ENOTSUP = 134,
};

enum abi_signal {
    ABI_SIGINT = 2,
    ABI_SIGILL = 4,
    ABI_SIGTRAP = 5,
    ABI_SIGFPE = 8,
    ABI_SIGKILL = 9,
    ABI_SIGSEGV = 11,
    ABI_SIGNALS = 32,
};

enum {
    ABI_WNOHANG = 1,
    ABI_EXIT_CODE_SHIFT = 8, /* in a wait status; below it is the fatal signal, or 0 */
};

/*
 * An address space holds the program, then its heap, and at the top a row of stacks, which start
 * at USER_END - n * USER_STACK_SIZE. The first is the first thread's, and the C library hands out
 * the others. The lowest USER_STACK_GUARD bytes of each are never mapped.
 */
constexpr uint64_t USER_START = 0x10000;
constexpr uint64_t USER_END = UINT64_C(512) << 30;
constexpr uint64_t USER_STACK_SIZE = UINT64_C(8) << 20;
constexpr uint64_t USER_STACK_GUARD = UINT64_C(64) << 10;
constexpr int USER_STACKS = 32768;
constexpr uint64_t USER_HEAP_END = USER_END - USER_STACKS * USER_STACK_SIZE;

#endif
