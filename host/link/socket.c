/* A Unix or TCP socket that something else serves: QEMU, or a terminal server. */
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/link/transport.h"

enum {
    CONNECT_MS = 3000
};

static void socket_close(struct transport *transport)
{
    close(transport->fd);
    g_free(transport);
}

static const struct transport_type socket_type = {
    .if_silent = "is the target running with its link on that port, and nothing else connected?",
    .read = descriptor_read,
    .write = descriptor_write,
    .close = socket_close,
};

static int await_connection(int fd)
{
    int failure = ETIMEDOUT;
    socklen_t size = sizeof failure;

    if (descriptor_wait(fd, POLLOUT, CONNECT_MS))
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size);
    return failure;
}

/* Returns a descriptor, or minus the error number. */
static int connect_to(const struct sockaddr *address, socklen_t size)
{
    const int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;

    int failure = connect(fd, address, size) == 0 ? 0 : errno;

    if (failure == EINPROGRESS)
        failure = await_connection(fd);
    if (failure == 0)
        return fd;
    close(fd);
    return -failure;
}

static struct transport *make_transport(int fd, const char *name, GError **error)
{
    if (fd == -EAGAIN)
        (void)refuse(error, "%s is busy (end the program that is connected to it)", name);
    else if (fd == -EACCES)
        (void)refuse(error, "cannot connect to %s: permission denied (run as its owner)", name);
    else if (fd < 0)
        (void)refuse(error, "cannot connect to %s: %s (start the target first, as the server)",
                     name, g_strerror(-fd));
    if (fd < 0)
        return nullptr;

    const struct transport transport = {.type = &socket_type, .name = g_strdup(name), .fd = fd};

    return g_memdup2(&transport, sizeof transport);
}

struct transport *unix_open(const char *address, GError **error)
{
    struct sockaddr_un path = {.sun_family = AF_UNIX};
    const size_t length = g_strlcpy(path.sun_path, address, sizeof path.sun_path);

    if (length == 0 || length >= sizeof path.sun_path) {
        (void)refuse(error, "unix: needs the path of a socket, of at most %zu bytes",
                     sizeof path.sun_path - 1);
        return nullptr;
    }
    return make_transport(connect_to((struct sockaddr *)&path, sizeof path), address, error);
}

static bool resolve(const char *address, struct addrinfo **found, GError **error)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *const colon = strrchr(address, ':');

    if (!colon || colon == address ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT16_MAX, nullptr, nullptr))
        return refuse(error, "'%s' is not HOST:PORT (as in tcp:localhost:4444)", address);

    const size_t brackets = address[0] == '[' && colon[-1] == ']';
    g_autofree char *host = g_strndup(address + brackets, colon - address - 2 * brackets);
    const int failure = getaddrinfo(host, colon + 1, &hints, found);

    return failure == 0 ||
           refuse(error, "cannot find the host %s: %s", host, gai_strerror(failure));
}

struct transport *tcp_open(const char *address, GError **error)
{
    const int on = 1;
    struct addrinfo *found;
    int fd = -EHOSTUNREACH;

    if (!resolve(address, &found, error))
        return nullptr;
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next)
        fd = connect_to(each->ai_addr, each->ai_addrlen);
    freeaddrinfo(found);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return make_transport(fd, address, error);
}
