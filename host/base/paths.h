/* Where the command's own files are, in a build tree and in an installed one alike. */
#ifndef HOST_BASE_PATHS_H
#define HOST_BASE_PATHS_H

/* The absolute path of the running command. Free it with g_free(). */
char *path_of_self(void);

/* The absolute path of `name` in lib/bareperf, beside the command's bin folder. */
char *path_in_library(const char *name);

#endif
