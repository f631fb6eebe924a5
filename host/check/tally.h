/* Exact counts of a PROGRAM or of a guest, in total and by function. */
#ifndef HOST_CHECK_TALLY_H
#define HOST_CHECK_TALLY_H

#include "host/outside/source.h"
#include "host/symbols/images.h"

struct tally_function {
    char *name;  /* demangled and folded; "[unknown]" for all code with no symbol in one image */
    char *image; /* in a guest, the first of all that have a function of this name */
    GPtrArray *files;               /* of those images, as far as they were found */
    uint64_t own[BP_EVENT_CODES];   /* for each of the run's events */
    uint64_t total[BP_EVENT_CODES]; /* with what it calls or jumps to, less interrupts */
    bool jumps;                     /* some of that is what it jumps to */
    bool unclear;                   /* it jumps to more, whose share is not known */
    bool in_cycle;        /* another function recurses through it, so folding may hide it */
    const void *credited; /* private to calls.c */
};

struct tally {
    struct run *run;      /* of the last machine: its events, and why it may not repeat */
    uint32_t event_count; /* that were asked for; the run may have one more */
    uint64_t totals[BP_EVENT_CODES];
    GPtrArray *functions; /* struct tally_function, by image and name */
    bool cut_chains;      /* so some functions' totals are too low */
    bool lost;
    struct outside_account account;
};

/*
 * Counts the options' events over all the machines that `command` starts. Returns the status that
 * record would exit with. `*tally` is set whenever a machine ran, even if it then failed; a status
 * that is not 0 may come with no `error`, as the cause has been printed.
 */
int tally_run(const struct measure_options *options, char **command, struct tally **tally,
              GError **error);
void tally_free(struct tally *tally);

/* The paths of the images in which something was counted. */
GPtrArray *tally_files(const struct tally *tally);

#endif
