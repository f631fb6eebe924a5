/* Gives each run of a benchmark the same standard input. For the process of one job. */
#ifndef HOST_CHECK_INPUT_H
#define HOST_CHECK_INPUT_H

#include "host/check/benchmark.h"

/* What bareperf's own standard input offers a benchmark that names none: a path, or NULL. */
const char *check_input_inherited(const struct benchmark_options *options);

/* Call it before each run. */
bool check_input_rewind(struct benchmark *benchmark, GError **error);

/* Makes `stream`, such as STDOUT_FILENO, that file. */
bool check_redirect(int stream, const char *path, int flags, GError **error);

#endif
