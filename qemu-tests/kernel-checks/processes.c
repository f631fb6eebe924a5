/* Fork, exec, wait and kill. */
#include "check.h"

static int shared_by_nobody = 1;

static void change_and_exit(void)
{
    EXPECT(shared_by_nobody == 2);
    shared_by_nobody = 3;
    exit(42);
}

static void sleep_forever(void)
{
    pause();
}

static void spin_forever(void)
{
    for (;;)
        spin(1000);
}

static void do_nothing(void)
{
}

CHECK(a_child_has_its_own_copy_of_memory_and_a_status)
{
    shared_by_nobody = 2;
    EXPECT(WEXITSTATUS(status_of(start_child(change_and_exit))) == 42);
    EXPECT(shared_by_nobody == 2);
    EXPECT_ERROR(wait(nullptr), ECHILD);
}

CHECK(waitpid_chooses_its_child_and_need_not_sleep)
{
    pid_t sleeper = start_child(sleep_forever);
    pid_t first = start_child(do_nothing);
    pid_t second = start_child(do_nothing);

    EXPECT(status_of(second) == 0);
    EXPECT(status_of(first) == 0);
    EXPECT(waitpid(-1, nullptr, WNOHANG) == 0);
    EXPECT(kill(sleeper, SIGTERM) == 0);
    EXPECT(WTERMSIG(status_of(sleeper)) == SIGTERM);
    EXPECT_ERROR(kill(sleeper, 0), ESRCH);
}

CHECK(kill_ends_a_program_that_makes_no_system_call)
{
    pid_t pid = start_child(spin_forever);

    usleep(3000);
    EXPECT(kill(pid, SIGKILL) == 0);
    EXPECT(WTERMSIG(status_of(pid)) == SIGKILL);
    EXPECT(dies_of(SIGABRT, abort));
}

static void fork_forever_in_a_group(void)
{
    bareperf_new_group(false);
    for (;;) {
        start_child(sleep_forever);
        usleep(100);
    }
}

CHECK(killing_a_group_leaves_none_of_it)
{
    long tasks = bareperf_task_count();
    pid_t leader = start_child(fork_forever_in_a_group);

    while (bareperf_task_count() < tasks + 10)
        sched_yield();
    EXPECT(kill(-leader, SIGKILL) == 0);
    EXPECT(WTERMSIG(status_of(leader)) == SIGKILL);
    usleep(20000);
    EXPECT(bareperf_task_count() == tasks);
}

static void *spin_as_thread(void *unused)
{
    spin_forever();
    return nullptr;
}

static void *exec_as_thread(void *unused)
{
    char *argv[] = {"new name", "exec_passes_arguments_and_ends_the_other_threads", "a b", "",
                    nullptr};
    char *envp[] = {"COLOUR=blue", nullptr};

    execve(arguments[0], argv, envp);
    _exit(EXIT_FAILURE);
}

CHECK(exec_passes_arguments_and_ends_the_other_threads)
{
    if (arguments[2]) {
        const char *colour = getenv("COLOUR");

        EXPECT(strcmp(arguments[0], "new name") == 0 && strcmp(arguments[2], "a b") == 0);
        EXPECT(arguments[3][0] == '\0' && !arguments[4]);
        EXPECT(colour && strcmp(colour, "blue") == 0);
        EXPECT(shared_by_nobody == 1);
        EXPECT(bareperf_task_count() == 2); /* with the agent */
        return;
    }
    shared_by_nobody = 2;
    start_thread(spin_as_thread, 0);
    start_thread(exec_as_thread, 0);
    pause();
}

static void exec_by_last_component(void)
{
    execl("/usr/bin/true", "true", (char *)nullptr);
    exit(EXIT_FAILURE);
}

static void try_execs(void)
{
    static char huge[200000];
    char *too_long[] = {memset(huge, 'x', sizeof huge - 1), nullptr};

    EXPECT_ERROR(execl("no-such-program", "x", (char *)nullptr), ENOENT);
    EXPECT_ERROR(execv("true", (char **)0x8000), EFAULT);
    EXPECT_ERROR(execv("true", too_long), E2BIG);
    EXPECT(status_of(start_child(exec_by_last_component)) == 0);
}

CHECK(a_failed_exec_returns_and_no_exec_leaks)
{
    EXPECT(pages_lost_by(try_execs) == 0);
}

static void sleep_briefly(void)
{
    usleep(2000);
}

static void leave_an_orphan_and_a_zombie(void)
{
    start_child(do_nothing);
    usleep(2000);
    start_child(sleep_briefly);
}

static void make_orphans(void)
{
    EXPECT(status_of(start_child(leave_an_orphan_and_a_zombie)) == 0);
    usleep(20000);
}

CHECK(orphans_and_their_zombies_are_freed)
{
    EXPECT(pages_lost_by(make_orphans) == 0);
}

CHECK(time_passes_in_a_sleep_but_is_not_used)
{
    long start = nanoseconds(CLOCK_MONOTONIC);
    long used = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    long slept;

    EXPECT(nanosleep(&(struct timespec){.tv_nsec = 50000000}, nullptr) == 0);
    slept = nanoseconds(CLOCK_MONOTONIC) - start;
    EXPECT(slept >= 50000000 && slept < 52000000);
    EXPECT(nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - used < 1000000);
    EXPECT_ERROR(nanosleep(&(struct timespec){.tv_nsec = -1}, nullptr), EINVAL);
}

CHECK(affinity_moves_a_task_to_each_cpu)
{
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    cpu_set_t set;

    for (long cpu = cpus - 1; cpu >= 0; cpu--) {
        move_to_cpu(cpu);
        EXPECT(sched_getcpu() == cpu);
        usleep(1000);
        EXPECT(sched_getcpu() == cpu);
    }
    CPU_ZERO(&set);
    CPU_SET(cpus, &set);
    EXPECT_ERROR(sched_setaffinity(0, sizeof set, &set), EINVAL);
    EXPECT(sched_getaffinity(0, sizeof set, &set) == 0 && CPU_COUNT(&set) == 1);
}
