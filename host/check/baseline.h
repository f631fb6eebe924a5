/* A baseline: the figures of named benchmarks, as sorted text. docs/ci.md has the format. */
#ifndef HOST_CHECK_BASELINE_H
#define HOST_CHECK_BASELINE_H

#include "host/check/figures.h"

/* An empty one: a tree from names to struct figures, which owns both. */
GTree *baseline_new(void);

/* `lines` are changed. `path` is for messages. */
GTree *baseline_parse(char **lines, const char *path, GError **error);
GTree *baseline_load(const char *path, GError **error);

/*
 * What an update starts from: nothing if there is no such file, or if it is damaged, as a merge
 * leaves it. A file that never was a baseline is refused.
 */
GTree *baseline_load_for_update(const char *path, GError **error);

char *baseline_text(GTree *baseline);

/* Replaces the file in one step, or leaves it as it was. */
bool baseline_save(GTree *baseline, const char *path, GError **error);

#endif
