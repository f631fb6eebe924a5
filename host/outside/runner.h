/* What starts the machines: a user's COMMAND, or the reference kernel with a PROGRAM. */
#ifndef HOST_OUTSIDE_RUNNER_H
#define HOST_OUTSIDE_RUNNER_H

#include "host/machine/wrap.h"
#include "host/outside/guest.h"
#include "host/outside/source.h"

struct runner {
    GQueue guests;     /* that have been started, and not yet taken off by the caller */
    unsigned machines; /* ever */
    char *qemu;        /* the last machine's */
    char *arguments;   /* QEMU's, for the latest machine of a COMMAND */
    struct wrap *wrap; /* of a COMMAND */
    bool ended;
    int status;                /* once it has */
    struct program_news *news; /* of a PROGRAM; shared with the process that runs it */

    /* Private. */
    const struct measure_options *options;
    struct wrap_setup setup;
    GPid child;
};

/* `runner` starts as zeros, and must not move. Clear it even if this fails. */
bool runner_start(struct runner *runner, const struct measure_options *options, char **command,
                  GError **error);

/* Brings it up to date. It does not wait. */
bool runner_poll(struct runner *runner, GError **error);

/* Ends whatever still runs. */
void runner_stop(struct runner *runner);
void runner_clear(struct runner *runner);

#endif
