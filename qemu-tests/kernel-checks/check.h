/* The frame of the programs that test_kernel.py runs in the kernel: `PROGRAM NAME` runs one check.
 */
#ifndef CHECK_H
#define CHECK_H

#include <bareperf.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define EXPECT_ERROR(call, error) EXPECT((long)(call) == -1 && errno == (error))

/* Defines a check, and has a constructor put it in the table. */
#define CHECK(name)                                           \
    static void name(void);                                   \
    __attribute__((constructor)) static void add_##name(void) \
    {                                                         \
        checks[check_count++] = (struct check){#name, name};  \
    }                                                         \
    static void name(void)

static struct check {
    const char *name;
    void (*run)(void);
} checks[32];
static unsigned check_count;
static char **arguments;

static inline void expect(bool holds, const char *text, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: not true: %s (errno %d)\n", line, text, errno);
        _exit(EXIT_FAILURE);
    }
}

static inline pid_t start_child(void (*function)(void))
{
    pid_t pid = fork();

    EXPECT(pid >= 0);
    if (pid == 0) {
        function();
        exit(EXIT_SUCCESS);
    }
    return pid;
}

static inline int status_of(pid_t pid)
{
    int status = -1;

    EXPECT(waitpid(pid, &status, 0) == pid);
    return status;
}

static inline bool dies_of(int signal, void (*function)(void))
{
    int status = status_of(start_child(function));

    return WIFSIGNALED(status) && WTERMSIG(status) == signal;
}

static inline pthread_t start_thread(void *(*function)(void *), long argument)
{
    pthread_t thread;

    EXPECT(pthread_create(&thread, nullptr, function, (void *)argument) == 0);
    return thread;
}

static inline void move_to_cpu(long cpu)
{
    cpu_set_t set;

    CPU_ZERO(&set);
    CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &set);
    EXPECT(sched_setaffinity(0, sizeof set, &set) == 0);
}

static inline long free_pages(void)
{
    return sysconf(_SC_AVPHYS_PAGES);
}

/* Pages that `function` takes and does not give back, once it has touched its own code and data. */
static inline long pages_lost_by(void (*function)(void))
{
    long before;

    function();
    before = free_pages();
    function();
    return before - free_pages();
}

static inline long nanoseconds(clockid_t clock)
{
    struct timespec time;

    EXPECT(clock_gettime(clock, &time) == 0);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* Two instructions a round. */
static inline __attribute__((always_inline)) void spin(long rounds)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds) : : "cc", "memory");
}

int main(int argc, char **argv)
{
    arguments = argv;
    for (unsigned i = 0; i < check_count && argc > 1; i++) {
        if (strcmp(checks[i].name, argv[1]) == 0) {
            checks[i].run();
            printf("%s passed\n", argv[1]);
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}

#endif
