/* The benchmarks of one check: from a suite file, or the one of the command line. */
#ifndef HOST_CHECK_SUITE_H
#define HOST_CHECK_SUITE_H

#include "host/check/benchmark.h"

struct suite {
    GPtrArray *benchmarks; /* prepared, in the file's order */
    GStrv lines;
    char *folder;
    char *qemu;
};

/* `given` has the command line's options, which come on top of the file's. */
struct suite *suite_load(const char *path, const struct benchmark_options *given, GError **error);

/* Takes the lists of `options`. */
struct suite *suite_of_one(const char *name, char **command, struct benchmark_options *options,
                           GError **error);

void suite_free(struct suite *suite);

/* nullptr if there is none. */
const struct benchmark *suite_find(const struct suite *suite, const char *name);

/* Keeps those that match one of the shell patterns. Each pattern must match some. */
bool suite_choose(struct suite *suite, const GPtrArray *patterns, GError **error);

/* Keeps the share of job I of N, given as "I/N". Jobs take turns, and the first is 1. */
bool suite_shard(struct suite *suite, const char *shard, GError **error);

typedef struct suite Suite;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Suite, suite_free)

#endif
