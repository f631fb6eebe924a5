/*
 * forker [ROUNDS]: in each round, or until it is killed, runs 1 million instructions in
 * `parent_work`, and has a new child run 3 million in `child_work`.
 */
#include "workload.h"

PROFILED void parent_work(void)
{
    run_instructions(MILLION);
}

PROFILED void child_work(void)
{
    run_instructions(3 * MILLION);
}

int main(int argc, char **argv)
{
    for (uint64_t rounds = size_argument(argc, argv, 1, UINT64_MAX); rounds > 0; rounds--) {
        if (fork_child()) {
            child_work();
            _exit(0);
        }
        parent_work();
        await_children();
    }
    return 0;
}
