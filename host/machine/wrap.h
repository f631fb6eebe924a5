/*
 * Runs a user's command so that each QEMU that it starts has the virtual PMU.
 *
 * The command finds the wrappers of lib/bareperf/bin first in its PATH. A wrapper is bareperf under
 * QEMU's name: it sends its arguments here, gets them back rewritten, and becomes the real QEMU.
 * That QEMU is ended when this process closes their connection, or dies.
 */
#ifndef HOST_MACHINE_WRAP_H
#define HOST_MACHINE_WRAP_H

#include "host/machine/qemu_line.h"
#include "host/vpmu/launch.h"

/* A machine that is about to start. */
struct wrapped {
    unsigned number;    /* from 0 */
    const char *folder; /* its working directory */
    const struct qemu_line *line;
    struct vpmu_options pmu; /* the setup's, with what the line asks for */
    const char *qemu;
};

struct wrap_setup {
    const char *const *command;
    const char *qemu; /* to start in place of the one that the command names, or nullptr */
    struct vpmu_options pmu;
    /* May be nullptr. May change machine->pmu, whose texts must last until its next call. */
    bool (*starting)(void *context, struct wrapped *machine, GError **error);
    void *context;
    /* Descriptors for the command in place of this process's own; 0 leaves each as it is. */
    int input_fd, output_fd;
};

enum wrap_state {
    WRAP_RUNNING,
    WRAP_ENDED, /* the command, and every QEMU that it started */
    WRAP_FAILED /* a machine was refused, or the command ended and had started none */
};

/* Checks the options, and starts the command. `setup` must outlive the result. */
struct wrap *wrap_start(const struct wrap_setup *setup, GError **error);

/* Serves the wrappers. Returns once something has happened, at a signal, or after the time. */
enum wrap_state wrap_wait(struct wrap *wrap, int milliseconds, GError **error);

/* Appends a GPollFD for each thing that wrap_wait() waits for. */
void wrap_add_waits(const struct wrap *wrap, GArray *waits);

/* Once it has ended: the command's status, as a shell would give it. */
int wrap_status(const struct wrap *wrap);

/* Asks every QEMU and the command to end. wrap_wait() says when they have. */
void wrap_stop(struct wrap *wrap);

/* Ends whatever still runs. */
void wrap_free(struct wrap *wrap);

/* All of the above, until the command ends, a signal comes or `timeout` seconds (0: none) pass. */
bool wrap_run(const struct wrap_setup *setup, double timeout, int *status, GError **error);

#endif
