/*
 * threads [COUNT=4] [MILLIONS=10]: starts COUNT threads, named worker-1 and up. Thread n runs n
 * times MILLIONS million instructions in `work`: 100 million in all, by default.
 */
#include <pthread.h>

#include "workload.h"

static uint64_t unit;

PROFILED void work(uint64_t instructions)
{
    run_instructions(instructions);
}

static void *worker(void *argument)
{
    unsigned number = (unsigned)(uintptr_t)argument;
    char name[32];

    snprintf(name, sizeof name, "worker-%u", number);
    pthread_setname_np(pthread_self(), name);
    work(number * unit);
    return nullptr;
}

int main(int argc, char **argv)
{
    uint64_t count = size_argument(argc, argv, 1, 4);
    pthread_t *threads = calloc(count, sizeof(pthread_t));

    require(threads, "calloc");
    unit = size_argument(argc, argv, 2, 10) * MILLION;
    for (uintptr_t i = 0; i < count; i++)
        require(pthread_create(&threads[i], nullptr, worker, (void *)(i + 1)) == 0,
                "pthread_create");
    for (uintptr_t i = 0; i < count; i++)
        pthread_join(threads[i], nullptr);
    free(threads);
    return 0;
}
