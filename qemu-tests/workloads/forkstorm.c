/*
 * forkstorm [COUNT=500] [INSTRUCTIONS=10000]: forks COUNT children, eight at a time. Each runs
 * INSTRUCTIONS instructions in `child_work` and exits. Fails if a page or a task has leaked.
 */
#include <bareperf.h>

#include "workload.h"

enum {
    AT_A_TIME = 8
};

PROFILED void child_work(uint64_t instructions)
{
    run_instructions(instructions);
}

static void storm(uint64_t count, uint64_t instructions)
{
    for (uint64_t i = 1; i <= count; i++) {
        if (fork_child()) {
            child_work(instructions);
            _exit(0);
        }
        if (i % AT_A_TIME == 0)
            await_children();
    }
    await_children();
}

int main(int argc, char **argv)
{
    uint64_t count = size_argument(argc, argv, 1, 500);
    uint64_t instructions = size_argument(argc, argv, 2, 10000);
    long pages;
    long tasks;

    require(instructions % 2 == 0, "halving INSTRUCTIONS");
    /* The first child is not judged: it makes this process touch the pages that it needs. */
    storm(1, instructions);
    tasks = bareperf_task_count();
    pages = sysconf(_SC_AVPHYS_PAGES);
    storm(count - 1, instructions);
    pages -= sysconf(_SC_AVPHYS_PAGES);
    tasks = bareperf_task_count() - tasks;
    printf("%" PRIu64 " forks leaked %ld pages and %ld tasks\n", count, pages, tasks);
    return pages != 0 || tasks != 0;
}
