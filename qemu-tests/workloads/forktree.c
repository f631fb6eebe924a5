/*
 * forktree [UNIT=2000000]: a tree of 11 processes, none of which execs or changes its name. Each
 * runs one function for a whole number of units of instructions, 66 units in all. UNIT is a
 * multiple of 5, as each loop has five instructions, one of them a branch.
 *
 *     gray_code 1                                  the first process
 *       fibonacci 6         in arithmetic_branch
 *         random_numbers 11
 *         xorshift 8
 *         swap_bytes 3
 *         mix_bits 4
 *       sum_array 9         in memory_branch       each of these has one memory operand a round
 *         stride_array 10
 *         fill_array 7
 *         histogram 5
 *         xor_array 2
 */
#include "workload.h"

enum {
    LOOP_INSTRUCTIONS = 5,
    ARRAY_WORDS = 8192, /* larger than a first-level cache */
    LEAVES = 4,
};

struct job {
    void (*function)(uint64_t instructions);
    unsigned units;
};

static uint64_t array[ARRAY_WORDS];
static uint64_t unit;

/* Defines a function whose loop has three instructions of work on the registers a and b. */
#define LOOP(name, first, second, third)                                                 \
    PROFILED void name(uint64_t instructions)                                            \
    {                                                                                    \
        uint64_t rounds = instructions / LOOP_INSTRUCTIONS;                              \
        uint64_t a = 1;                                                                  \
        uint64_t b = 0;                                                                  \
                                                                                         \
        __asm__ volatile("1: " first "\n\t" second "\n\t" third "\n\tdec %[n]\n\tjnz 1b" \
                         : [n] "+r"(rounds), [a] "+r"(a), [b] "+r"(b), "+m"(array)       \
                         : [array] "r"(array), [last] "i"(ARRAY_WORDS - 1)               \
                         : "cc");                                                        \
    }

LOOP(gray_code, "mov %[n], %[a]", "shr %[a]", "xor %[n], %[a]")
LOOP(fibonacci, "add %[a], %[b]", "add %[b], %[a]", "xadd %[a], %[b]")
LOOP(random_numbers, "imul $1664525, %[a]", "add $1013904223, %[a]", "xor %[a], %[b]")
LOOP(xorshift, "mov %[a], %[b]", "shl $7, %[b]", "xor %[b], %[a]")
LOOP(swap_bytes, "add %[n], %[a]", "bswap %[a]", "xor %[a], %[b]")
LOOP(mix_bits, "xor %[n], %[a]", "rol $13, %[a]", "add %[a], %[b]")
LOOP(sum_array, "add (%[array],%[b],8), %[a]", "inc %[b]", "and %[last], %[b]")
LOOP(stride_array, "add (%[array],%[b],8), %[a]", "add $520, %[b]", "and %[last], %[b]")
LOOP(fill_array, "mov %[n], (%[array],%[b],8)", "inc %[b]", "and %[last], %[b]")
LOOP(histogram, "incq (%[array],%[b],8)", "lea 1(%[b],%[b],4), %[b]", "and %[last], %[b]")
LOOP(xor_array, "xor (%[array],%[b],8), %[a]", "dec %[b]", "and %[last], %[b]")

/* Starts a process for each of the leaves, does the branch's own job, and waits for them. */
PROFILED void run_branch(struct job own, const struct job leaves[LEAVES])
{
    for (int i = 0; i < LEAVES; i++) {
        if (fork_child()) {
            leaves[i].function(leaves[i].units * unit);
            _exit(0);
        }
    }
    own.function(own.units * unit);
    await_children();
}

PROFILED void arithmetic_branch(void)
{
    static const struct job leaves[LEAVES] = {
        {random_numbers, 11}, {xorshift, 8}, {swap_bytes, 3}, {mix_bits, 4}};

    run_branch((struct job){fibonacci, 6}, leaves);
    _exit(0);
}

PROFILED void memory_branch(void)
{
    static const struct job leaves[LEAVES] = {
        {stride_array, 10}, {fill_array, 7}, {histogram, 5}, {xor_array, 2}};

    run_branch((struct job){sum_array, 9}, leaves);
    _exit(0);
}

int main(int argc, char **argv)
{
    unit = size_argument(argc, argv, 1, 2 * MILLION);
    require(unit % LOOP_INSTRUCTIONS == 0, "dividing UNIT by 5");
    if (fork_child())
        arithmetic_branch();
    if (fork_child())
        memory_branch();
    gray_code(unit);
    await_children();
    return 0;
}
