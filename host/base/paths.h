/* Where the command's own files are, and where a path that the user gave leads. */
#ifndef HOST_BASE_PATHS_H
#define HOST_BASE_PATHS_H

/* The absolute path of the running command. Free it with g_free(). */
char *path_of_self(void);

/* The absolute path of `name` in lib/bareperf, beside the command's bin folder. */
char *path_in_library(const char *name);

/*
 * The name to rename or remove in place of `path`, so that a link stays a link. It need not exist.
 * The links of /proc stand for open files and not for names, so they are not followed. Free it.
 */
char *path_follow(const char *path);

/* Whether both lead to one file, or would if it were made. */
bool path_is_same(const char *path, const char *other);

/* The descriptor of ours that an output's path stands for, as "-" and /dev/stdout do; or -1. */
int path_descriptor(const char *path);

/*
 * Opens an output, with O_TRUNC or O_APPEND in `flags`; or sets errno and returns -1. A descriptor
 * of ours is written as the shell left it, so what `>>` keeps is kept.
 */
int path_open_output(const char *path, int flags);

#endif
