/* Unix sockets of type SOCK_SEQPACKET. */
#include "host/base/socket.h"

#include <errno.h>
#include <glib.h>
#include <sys/un.h>
#include <unistd.h>

/* Gives the descriptor if all went well, and else closes it. */
static int keep_if(bool well, int descriptor)
{
    const int cause = errno;

    if (well)
        return descriptor;
    if (descriptor >= 0)
        close(descriptor);
    errno = cause;
    return -1;
}

static int open_socket(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    g_strlcpy(address->sun_path + 1, name, sizeof address->sun_path - 1);
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
}

int socket_listen(const char *name)
{
    struct sockaddr_un address;
    const int listener = open_socket(name, &address);

    return keep_if(listener >= 0 && bind(listener, &address, sizeof address) == 0 &&
                       listen(listener, SOMAXCONN) == 0,
                   listener);
}

int socket_connect(const char *name)
{
    struct sockaddr_un address;
    const int connection = open_socket(name, &address);

    return keep_if(connection >= 0 && connect(connection, &address, sizeof address) == 0,
                   connection);
}

/* A Makefile may run QEMU through sudo -E. */
int socket_accept(int listener)
{
    /* cppcheck-suppress nullPointer ; the peer's address is optional */
    const int connection = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC);
    struct ucred peer;
    socklen_t size = sizeof peer;

    return keep_if(connection >= 0 &&
                       getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                       (peer.uid == geteuid() || peer.uid == 0),
                   connection);
}
