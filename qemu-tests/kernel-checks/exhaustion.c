/* Running out of memory. The test gives the machine little. */
#include "check.h"

static volatile char endless[1L << 30];

static void eat_memory(void)
{
    for (size_t i = 0; i < sizeof endless; i += 4096)
        endless[i] = 1;
}

static void eat_memory_in_a_child(void)
{
    EXPECT(dies_of(SIGKILL, eat_memory));
}

CHECK(a_program_that_takes_all_memory_is_killed_and_gives_it_back)
{
    EXPECT(pages_lost_by(eat_memory_in_a_child) == 0);
}

static void fork_until_refused(void)
{
    pid_t pid;

    bareperf_new_group(false);
    while ((pid = fork()) > 0)
        continue;
    if (pid == 0)
        pause();
    kill(-getpid(), SIGKILL);
}

static void fill_memory_with_tasks(void)
{
    long tasks = bareperf_task_count();

    EXPECT(dies_of(SIGKILL, fork_until_refused));
    while (bareperf_task_count() > tasks)
        usleep(1000);
    usleep(1000);
}

CHECK(a_fork_that_finds_no_memory_leaks_none)
{
    EXPECT(pages_lost_by(fill_memory_with_tasks) == 0);
}
