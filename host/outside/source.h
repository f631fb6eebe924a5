/* The source of runs that the virtual PMU measures from outside the guest. */
#ifndef HOST_OUTSIDE_SOURCE_H
#define HOST_OUTSIDE_SOURCE_H

#include "host/session/source.h"

/* What only the kernel of a PROGRAM knows. It may fall short if the run was stopped. */
struct program_news {
    uint64_t faults; /* tasks that died of one */
    bool marks_regions;
};

/* What is known beyond the runs themselves. */
struct outside_account {
    unsigned machines;
    /*
     * Each one was seen to finish: a PROGRAM by ending; a guest by --until or --until-output, by
     * returning from --inside, or by --success-status.
     */
    bool proven;
    uint64_t calls;       /* of the functions of --inside, from outside them */
    char *qemu_arguments; /* the user's own, for the last machine; nullptr for a PROGRAM. Free it */
    char *qemu;           /* that machine's path, likewise */
    uint8_t qemu_status;  /* that machine's, if it exited while it was measured; make hides it */
    struct program_news news;
    bool folded; /* some recursion has lost the levels between two calls from one place */
};

/*
 * As source_run(), but always from outside. The sink gets a run for each machine, one after another
 * even if they ran at once. `account` may be nullptr.
 */
int outside_run(const struct measure_options *options, char **command, const struct run_sink *sink,
                struct outside_account *account, GError **error);

#endif
