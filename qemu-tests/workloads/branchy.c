/*
 * branchy [ROUNDS=2000000]: runs one loop twice, for ROUNDS rounds each. A round has 7 instructions
 * either way, and two branches: the loop's, and one that is taken half of the time.
 *
 *     random_branch     by the top bit of a random number: about ROUNDS / 2 mispredictions
 *     regular_branch    on every second round: almost none
 */
#include "workload.h"

/* Branches on the top bit of state = state * factor + step. Both ways end in the same 3. */
static inline __attribute__((always_inline)) void branch_loop(uint64_t rounds, uint64_t factor,
                                                              uint64_t step)
{
    uint64_t state = 0;
    uint64_t balance = 0;

    __asm__ volatile("1: imul %[factor], %[state]\n\t"
                     "add %[step], %[state]\n\t"
                     "test %[state], %[state]\n\t"
                     "js 2f\n\t"
                     "inc %[balance]\n\t"
                     "dec %[rounds]\n\t"
                     "jnz 1b\n\t"
                     "jmp 3f\n"
                     "2: dec %[balance]\n\t"
                     "dec %[rounds]\n\t"
                     "jnz 1b\n"
                     "3:"
                     : [rounds] "+&r"(rounds), [state] "+&r"(state), [balance] "+&r"(balance)
                     : [factor] "r"(factor), [step] "r"(step)
                     : "cc");
}

PROFILED void random_branch(uint64_t rounds)
{
    branch_loop(rounds, 6364136223846793005U, 1442695040888963407U);
}

PROFILED void regular_branch(uint64_t rounds)
{
    branch_loop(rounds, 1, UINT64_C(1) << 63);
}

int main(int argc, char **argv)
{
    uint64_t rounds = size_argument(argc, argv, 1, 2 * MILLION);

    random_branch(rounds);
    regular_branch(rounds);
    return 0;
}
