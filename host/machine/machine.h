/*
 * A QEMU that runs the reference kernel. It leaves no file behind, and ends when bareperf does,
 * however that happens. COM1 goes to standard output, and COM2 to standard error.
 */
#ifndef HOST_MACHINE_MACHINE_H
#define HOST_MACHINE_MACHINE_H

#include "host/machine/options.h"

/* What the command decides, as against its user. */
struct machine_setup {
    uint64_t ring_size; /* bytes for each CPU; 0 for the default */
    bool spare_output;  /* COM1 goes to standard error too */
    bool shell;         /* the kernel runs its shell, on standard input */
};

enum machine_news {
    MACHINE_QUIET,
    MACHINE_PRINTED,
    MACHINE_HELD, /* it stands still until the next machine_wait() */
    MACHINE_GONE,
};

struct machine *machine_start(const struct machine_options *options,
                              const struct machine_setup *setup, GError **error);

/* Whether the guest holds at each thing that it has for the host, so that its runs repeat. */
bool machine_is_in_lockstep(const struct machine *machine);

/* The link to its RAM, for this process and the user's others. It outlives QEMU. Free it. */
char *machine_link(const struct machine *machine);

/* Lets the guest run and passes its console on, until there is news, a signal, or a short while. */
enum machine_news machine_wait(struct machine *machine);

/* From now on, machine_wait() passes standard input on to the shell. */
void machine_connect_keyboard(struct machine *machine);

/* Ends QEMU if it still runs, and passes on the last of the console. */
void machine_stop(struct machine *machine);

/* After MACHINE_GONE: fails unless the guest itself reset or switched off. */
bool machine_check_exit(struct machine *machine, bool booted, GError **error);

void machine_free(struct machine *machine);

#endif
