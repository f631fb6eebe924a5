/*
 * pingpong [ROUNDS=10000]: two processes on CPU 0 each yield to the other ROUNDS times, which makes
 * 2 * ROUNDS context switches.
 */
#include <sched.h>

#include "workload.h"

PROFILED void take_turns(uint64_t rounds)
{
    while (rounds-- > 0)
        sched_yield();
}

int main(int argc, char **argv)
{
    uint64_t rounds = size_argument(argc, argv, 1, 10000);
    cpu_set_t first_cpu;

    CPU_ZERO(&first_cpu);
    CPU_SET(0, &first_cpu);
    require(sched_setaffinity(0, sizeof first_cpu, &first_cpu) == 0, "sched_setaffinity");
    fork_child();
    take_turns(rounds);
    await_children();
    return 0;
}
