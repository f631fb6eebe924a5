/* Measures benchmarks, each in a process of its own, several at once. */
#ifndef HOST_CHECK_JOBS_H
#define HOST_CHECK_JOBS_H

#include "host/check/benchmark.h"
#include "host/check/verdict.h"

enum job_output {
    JOB_OUTPUT_SHOWN,
    JOB_OUTPUT_AS_ERRORS, /* standard output is taken */
    JOB_OUTPUT_KEPT,      /* in the verdict's log */
};

struct job_plan {
    uint64_t at_once;
    bool twice;
    enum job_output output;
};

/*
 * The two lists are in step. Each verdict that has no error yet gains either its figures or one.
 * A signal ends the runs in order, and starts no more.
 */
void jobs_run(const GPtrArray *benchmarks, GPtrArray *verdicts, const struct job_plan *plan);

#endif
