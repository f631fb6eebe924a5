/*
 * testbench WHAT [ROUNDS=1000000]: goes wrong on purpose, or has the kernel use the core's marks.
 * First it runs 10 million instructions in `before`, so that there is something to lose.
 *
 *     panic, hang, triple-fault    the kernel does that
 *     fault                        `bad_store` writes to address 8
 *     region                       2 * ROUNDS instructions, in the kernel's region "kernel loop"
 *     payload                      the same loop, with the kernel's payload on its samples
 */
#include <bareperf.h>
#include <string.h>

#include "workload.h"

static const char *const tests[] = {
    [BAREPERF_TEST_PANIC] = "panic",
    [BAREPERF_TEST_HANG] = "hang",
    [BAREPERF_TEST_TRIPLE_FAULT] = "triple-fault",
    [BAREPERF_TEST_REGION] = "region",
    [BAREPERF_TEST_PAYLOAD] = "payload",
};

PROFILED void before(void)
{
    run_instructions(10 * MILLION);
}

PROFILED void bad_store(void)
{
    __asm__ volatile("movb $0, 8");
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    uint32_t rounds = (uint32_t)size_argument(argc, argv, 2, MILLION);

    before();
    if (strcmp(what, "fault") == 0)
        bad_store();
    for (size_t test = 0; test < sizeof tests / sizeof *tests; test++) {
        if (strcmp(what, tests[test]) == 0)
            return bareperf_test_bench((enum bareperf_test)test, rounds) < 0;
    }
    fputs("usage: testbench panic|hang|triple-fault|fault|region|payload [ROUNDS]\n", stderr);
    return 2;
}
