/* Gives each run of a benchmark the same standard input. For the process of one job. */
#ifndef HOST_CHECK_INPUT_H
#define HOST_CHECK_INPUT_H

#include "host/check/benchmark.h"

/* Gives a benchmark that names no input what is left of bareperf's own, if it can use that. */
void check_input_inherit(struct benchmark *benchmark);

/* Call it before each run. */
bool check_input_rewind(struct benchmark *benchmark, GError **error);

/* After a run: the size and checksum of what it was given, or nullptr for nothing. Free it. */
char *check_input_describe(const struct benchmark *benchmark);

/* Makes `stream`, such as STDOUT_FILENO, that file. */
bool check_redirect(int stream, const char *path, int flags, GError **error);

#endif
