/*
 * steady [MILLIONS]: runs that many million instructions in `steady_loop`, or runs until it is
 * killed. Every four are a load, a store, a decrement and a branch, so all rates are constant.
 */
#include "workload.h"

enum {
    LOOP_INSTRUCTIONS = 4
};

PROFILED void steady_loop(uint64_t rounds)
{
    static uint64_t word;
    uint64_t value;

    __asm__ volatile("1: mov %[word], %[value]\n\t"
                     "mov %[value], %[word]\n\t"
                     "dec %[rounds]\n\t"
                     "jnz 1b"
                     : [rounds] "+r"(rounds), [value] "=&r"(value), [word] "+m"(word)
                     :
                     : "cc");
}

int main(int argc, char **argv)
{
    uint64_t millions = size_argument(argc, argv, 1, UINT64_MAX / MILLION);

    steady_loop(millions * MILLION / LOOP_INSTRUCTIONS);
    return 0;
}
