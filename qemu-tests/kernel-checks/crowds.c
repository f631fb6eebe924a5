/* Ten thousand tasks at once. */
#include "check.h"

enum {
    CROWD = 10000
};

static pthread_barrier_t everybody;

static void sleep_forever(void)
{
    pause();
}

CHECK(ten_thousand_processes_live_at_once)
{
    static pid_t pids[CROWD];
    long tasks = bareperf_task_count();

    for (int i = 0; i < CROWD; i++)
        pids[i] = start_child(sleep_forever);
    EXPECT(bareperf_task_count() == tasks + CROWD);
    for (int i = 0; i < CROWD; i++)
        EXPECT(kill(pids[i], SIGKILL) == 0 && WTERMSIG(status_of(pids[i])) == SIGKILL);
    EXPECT(bareperf_task_count() == tasks);
}

static void *meet(void *number)
{
    pthread_barrier_wait(&everybody);
    return number;
}

CHECK(ten_thousand_threads_live_at_once)
{
    static pthread_t threads[CROWD];
    void *result;

    pthread_barrier_init(&everybody, nullptr, CROWD);
    for (long i = 0; i < CROWD; i++)
        threads[i] = start_thread(meet, i);
    for (long i = 0; i < CROWD; i++)
        EXPECT(pthread_join(threads[i], &result) == 0 && result == (void *)i);
}
