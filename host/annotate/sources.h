/* The text of source files, by line. */
#ifndef HOST_ANNOTATE_SOURCES_H
#define HOST_ANNOTATE_SOURCES_H

#include "host/symbols/object.h"

/* A file is sought first under each of `folders`, which may be nullptr, by the end of its path. */
struct sources *sources_new(const GPtrArray *folders);
void sources_free(struct sources *sources);

/*
 * A printable copy, or nullptr. Warns once of a file that is missing, or newer than the program at
 * `built_path`.
 */
char *sources_text(struct sources *sources, const struct source_line *line, const char *built_path);

#endif
