/* The PROGRAM of a command line, found and checked. */
#ifndef HOST_SESSION_PROGRAM_H
#define HOST_SESSION_PROGRAM_H

#include <glib.h>

struct program {
    char *name;            /* in the target */
    char *path;            /* on the host */
    GBytes *file;          /* what the loader needs of it; nullptr for a built-in workload */
    GByteArray *arguments; /* the body of BP_REQUEST_SPAWN */
};

/*
 * `command` starts with the path of an ELF file from bareperf cc, or with a workload's name.
 * `name` is nullptr, or what such a file is called in the target.
 */
struct program *program_open(char **command, const char *name, GError **error);
void program_free(struct program *program);

typedef struct program Program;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

#endif
