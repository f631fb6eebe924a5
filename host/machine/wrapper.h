/* bareperf under QEMU's name, and what it says to the bareperf that runs the user's command. */
#ifndef HOST_MACHINE_WRAPPER_H
#define HOST_MACHINE_WRAPPER_H

#include <glib.h>

#define WRAPPER_FOLDER "bin"
/* Names a socket in the abstract namespace, which leaves no file behind. */
#define WRAPPER_SOCKET_VARIABLE "BAREPERF_WRAP"

/* Whether `path` ends in the name of a QEMU that has a wrapper. */
bool wrapper_is_named(const char *path);

/* The wrapper's main(). It returns only if it cannot become QEMU. */
int wrapper_main(char **argv);

/*
 * Each message is one packet of words. A wrapper sends its folder, the QEMU that its PATH has, and
 * its arguments. It gets the command to run, or the connection is closed.
 */
bool wrapper_send(int socket, const char *const *words);
GStrv wrapper_receive(int socket);

#endif
