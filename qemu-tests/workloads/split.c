/*
 * split [MILLIONS=100]: runs that many million instructions, split between three call paths.
 *
 *     main > path_a > leaf    50%
 *     main > path_b > leaf    30%
 *     main > path_c           20%
 *
 * Half of them are branches. `leaf` has no frame, so frame pointers alone would lose its caller.
 */
#include "workload.h"

enum {
    LAPS = 5
};

PROFILED void leaf(uint64_t instructions)
{
    run_instructions(instructions);
}

PROFILED void path_a(uint64_t percent)
{
    leaf(50 * percent);
    NO_TAIL_CALL();
}

PROFILED void path_b(uint64_t percent)
{
    leaf(30 * percent);
    NO_TAIL_CALL();
}

PROFILED void path_c(uint64_t percent)
{
    run_instructions(20 * percent);
}

int main(int argc, char **argv)
{
    uint64_t percent = size_argument(argc, argv, 1, 100) * MILLION / LAPS / 100;

    for (int lap = 0; lap < LAPS; lap++) {
        path_a(percent);
        path_b(percent);
        path_c(percent);
    }
    return 0;
}
