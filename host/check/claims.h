/* Keeps a check from writing over a file that it reads, or that it writes for another purpose. */
#ifndef HOST_CHECK_CLAIMS_H
#define HOST_CHECK_CLAIMS_H

#include "host/check/benchmark.h"

/* A list of them ends with one that has no role. */
struct claim {
    const char *role; /* as a message has it: "--junit", or "the suite" */
    const char *path; /* nullptr if there is none */
    bool written;
};

/* Refuses a written one that is the same file as another. */
bool claims_check(const struct claim *claims, GError **error);

/* Refuses a written one that the benchmark needs. */
bool claims_check_benchmark(const struct claim *claims, const struct benchmark *benchmark,
                            GError **error);

#endif
