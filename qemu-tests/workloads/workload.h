/* What the workloads share. Their loops are assembly, so that no compiler changes the counts. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define MILLION UINT64_C(1000000)

/* A function that keeps its name and its place in a call chain. */
#define PROFILED __attribute__((noipa)) static

/* Put after a function's last call, which would otherwise become a jump. */
#define NO_TAIL_CALL() __asm__ volatile("")

/* Runs that many instructions, an even number above 0. Every second one is a branch. */
static inline __attribute__((always_inline)) void run_instructions(uint64_t count)
{
    uint64_t rounds = count / 2;

    __asm__ volatile("1: dec %0\n\t"
                     "jnz 1b"
                     : "+r"(rounds)
                     :
                     : "cc");
}

/* Argument `index` as a number above 0, or `fallback` if there are fewer arguments. */
static inline uint64_t size_argument(int argc, char **argv, int index, uint64_t fallback)
{
    char *end;
    long long value;

    if (index >= argc)
        return fallback;
    value = strtoll(argv[index], &end, 0);
    if (*end || value <= 0) {
        fprintf(stderr, "%s: '%s' is not a number above 0\n", argv[0], argv[index]);
        exit(2);
    }
    return (uint64_t)value;
}

static inline void require(bool succeeded, const char *what)
{
    if (!succeeded) {
        fprintf(stderr, "%s failed\n", what);
        exit(EXIT_FAILURE);
    }
}

/* Returns true in the child. */
static inline bool fork_child(void)
{
    pid_t pid = fork();

    require(pid >= 0, "fork");
    return pid == 0;
}

static inline void await_children(void)
{
    int status;

    while (wait(&status) > 0)
        require(status == 0, "a child");
}

#endif
