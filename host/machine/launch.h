/* QEMU's command line for the reference kernel, and the files that it inherits. */
#ifndef HOST_MACHINE_LAUNCH_H
#define HOST_MACHINE_LAUNCH_H

#include "host/machine/machine.h"

/* QEMU's ends of what the host talks to it through. */
struct launch_files {
    int memory;
    int hold;     /* a socket; -1 unless in lockstep */
    int output;   /* a pipe, for COM1 */
    int errors;   /* a pipe, for COM2 and QEMU's own messages */
    int keyboard; /* a socket that is COM1 instead, both ways; -1 without a shell */
};

/* Sizes the memory, and starts QEMU in a process group of its own. */
bool launch_qemu(const struct machine_options *options, const struct machine_setup *setup,
                 const struct launch_files *files, GPid *pid, GError **error);

#endif
