/* What the transports share. */
#include "host/link/transport.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/base/error.h"

enum {
    STUCK_MS = 200
};

void transport_close(struct transport *transport)
{
    g_free(transport->name);
    transport->type->close(transport);
}

bool descriptor_wait(int fd, short events, int timeout_ms)
{
    struct pollfd wanted = {.fd = fd, .events = events};

    return TEMP_FAILURE_RETRY(poll(&wanted, 1, timeout_ms)) != 0;
}

static bool report_end(const struct transport *transport, GError **error)
{
    return lose_target(error, "%s was closed at its other end (the target ended, or was unplugged)",
                       transport->name);
}

gssize descriptor_read(struct transport *transport, uint8_t *bytes, int timeout_ms, GError **error)
{
    if (!descriptor_wait(transport->fd, POLLIN, timeout_ms))
        return 0;

    const ssize_t size = read(transport->fd, bytes, TRANSPORT_READ_SIZE);

    if (size > 0)
        return size;
    /* Another program that reads the same terminal has got there first. */
    if (size < 0 && errno == EAGAIN)
        return 0;
    report_end(transport, error);
    return -1;
}

bool descriptor_write(struct transport *transport, const uint8_t *bytes, size_t size,
                      GError **error)
{
    const int fd = transport->fd;
    const bool terminal = isatty(fd);

    while (size > 0 && descriptor_wait(fd, POLLOUT, STUCK_MS)) {
        const ssize_t done =
            terminal ? write(fd, bytes, size) : send(fd, bytes, size, MSG_NOSIGNAL);

        if (done < 0)
            return errno == EAGAIN || report_end(transport, error);
        bytes += done;
        size -= (size_t)done;
    }
    return true;
}
