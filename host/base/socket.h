/* Packet sockets between bareperf's own processes. Their names are abstract, and leave no file. */
#ifndef HOST_BASE_SOCKET_H
#define HOST_BASE_SOCKET_H

#include <sys/socket.h>

/* Each gives a descriptor that is closed on exec, or -1 with errno set. */
int socket_listen(const char *name);
int socket_connect(const char *name);

/* Anyone can reach such a name, so this takes only the user's own processes, and root's. */
int socket_accept(int listener);

#endif
