/*
 * spinners [COUNT=8]: a process of COUNT threads that all run `spin` until it is killed. The first
 * keeps the program's name, and the others are named spinner-1 and up.
 */
#include <pthread.h>

#include "workload.h"

PROFILED void spin(void)
{
    for (;;)
        run_instructions(MILLION);
}

static void *spinner(void *argument)
{
    char name[32];

    snprintf(name, sizeof name, "spinner-%u", (unsigned)(uintptr_t)argument);
    pthread_setname_np(pthread_self(), name);
    spin();
    return nullptr;
}

int main(int argc, char **argv)
{
    uint64_t count = size_argument(argc, argv, 1, 8);
    pthread_t thread;

    for (uintptr_t i = 1; i < count; i++)
        require(pthread_create(&thread, nullptr, spinner, (void *)i) == 0, "pthread_create");
    spin();
    return 0;
}
