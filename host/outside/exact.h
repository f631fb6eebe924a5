/* Exact counts of a PROGRAM or of a guest, in total and by function, as one call. */
#ifndef HOST_OUTSIDE_EXACT_H
#define HOST_OUTSIDE_EXACT_H

#include "host/outside/source.h"

struct exact_function {
    char *name; /* demangled and folded; "[unknown]" for all code with no symbol in one image */
    char *image;
    uint64_t self[BP_EVENT_CODES];  /* for each of the run's events */
    uint64_t total[BP_EVENT_CODES]; /* with what it calls, if chains were asked for */
};

struct exact_counts {
    struct run
        *run; /* the description of the last machine: its events, and why it may not repeat */
    uint64_t totals[BP_EVENT_CODES];
    GPtrArray *functions; /* struct exact_function, by image and name */
    GPtrArray *files;     /* of the images whose code ran */
    bool cut_chains;      /* so some functions' totals are too low */
    bool lost;
    struct outside_account account;
};

/*
 * Counts the options' events, by default instructions, over all the machines that `command` starts.
 * Returns the status that record would exit with. `*counts` is set whenever a machine ran, even if
 * it then failed; a status that is not 0 may come with no `error`, as the cause has been printed.
 */
int exact_count(const struct measure_options *options, char **command, struct exact_counts **counts,
                GError **error);
void exact_counts_free(struct exact_counts *counts);

#endif
