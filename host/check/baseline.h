/* A baseline: the figures of named benchmarks, as sorted text. docs/ci.md has the format. */
#ifndef HOST_CHECK_BASELINE_H
#define HOST_CHECK_BASELINE_H

#include "host/check/figures.h"

#define BASELINE_LAST_LINE "end"

/* An empty one: a tree from names to struct figures, which owns both. */
GTree *baseline_new(void);

/* `lines` are changed. `path` is for messages. */
GTree *baseline_parse(char **lines, const char *path, GError **error);
GTree *baseline_load(const char *path, GError **error);

/* Whether these lines have a baseline's signature, however damaged the rest is, or no text. */
bool baseline_is_ours_or_blank(char **lines);

char *baseline_text(GTree *baseline);

#endif
