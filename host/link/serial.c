/* A serial port or a pseudo-terminal: 8 data bits, no parity, no flow control. */
#include <errno.h>
#include <fcntl.h>
#include <linux/serial.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "host/base/error.h"
#include "host/link/transport.h"

#define CLOSE_THE_OTHER "(close the terminal program, or the other bareperf, that has it)"

struct rate {
    uint32_t baud;
    speed_t code;
};

/* The first is the default. A silent target is tried at the others in this order. */
static const struct rate rates[] = {
    {115200, B115200},   {9600, B9600},       {38400, B38400},     {57600, B57600},
    {19200, B19200},     {230400, B230400},   {460800, B460800},   {921600, B921600},
    {1500000, B1500000}, {1000000, B1000000}, {3000000, B3000000}, {2000000, B2000000},
    {500000, B500000},   {4000000, B4000000},
};

struct serial {
    struct transport transport;
    const struct rate *chosen;
    size_t rates_tried;
    bool changed;
    struct termios original;
};

static void serial_close(struct transport *transport)
{
    struct serial *serial = (struct serial *)transport;

    if (serial->changed)
        tcsetattr(transport->fd, TCSADRAIN, &serial->original);
    if (transport->fd >= 0)
        close(transport->fd);
    g_free(serial);
}

static bool set_rate(struct serial *serial, const struct rate *rate)
{
    const int fd = serial->transport.fd;
    struct termios mode = serial->original;

    cfmakeraw(&mode);
    mode.c_iflag &= ~(IXOFF | IXANY | INPCK);
    mode.c_cflag &= ~(CSTOPB | CRTSCTS);
    mode.c_cflag |= CLOCAL | CREAD;
    cfsetspeed(&mode, rate->code);
    serial->changed = true;
    serial->transport.bytes_per_second = rate->baud / BITS_PER_UART_BYTE;
    if (tcsetattr(fd, TCSANOW, &mode) != 0)
        return false;
    /* What came in at another rate is garbage, and would be passed on as console text. */
    if (cfgetispeed(&serial->original) != rate->code)
        tcflush(fd, TCIFLUSH);
    /* A driver that lacks the rate takes another, and reports success. */
    return tcgetattr(fd, &mode) == 0 && cfgetospeed(&mode) == rate->code;
}

static uint32_t serial_try_next_baud(struct transport *transport)
{
    struct serial *serial = (struct serial *)transport;

    while (serial->rates_tried < G_N_ELEMENTS(rates)) {
        const struct rate *rate = &rates[serial->rates_tried++];

        tcflush(transport->fd, TCIOFLUSH);
        if (rate != serial->chosen && set_rate(serial, rate))
            return rate->baud;
    }
    return 0;
}

static const struct transport_type serial_type = {
    .if_silent = "is the target running with its link on that port, and is the cable a null modem?",
    .read = descriptor_read,
    .write = descriptor_write,
    .try_next_baud = serial_try_next_baud,
    .close = serial_close,
};

static const struct rate *find_rate(const char *text, GError **error)
{
    guint64 baud = 0;

    g_ascii_string_to_unsigned(text, 10, 1, UINT32_MAX, &baud, nullptr);
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++) {
        if (rates[i].baud == baud)
            return &rates[i];
    }
    (void)refuse(error, "'%s' is no baud rate (use a standard one from 9600 to 4000000)", text);
    return nullptr;
}

/* minicom and its kin lock a port by a file that holds their process id. */
static bool has_lock_file(const char *path)
{
    g_autofree char *device = realpath(path, nullptr);
    g_autofree char *name = g_path_get_basename(device ? device : path);
    g_autofree char *lock = g_strconcat("/run/lock/LCK..", name, nullptr);
    g_autofree char *text = nullptr;
    const pid_t owner =
        g_file_get_contents(lock, &text, nullptr, nullptr) ? strtol(text, nullptr, 10) : 0;

    return owner > 0 && (kill(owner, 0) == 0 || errno == EPERM);
}

static bool is_taken(int fd, const char *path)
{
    int exclusive = 0;

    /* Root can open a terminal that is marked exclusive. */
    ioctl(fd, TIOCGEXCL, &exclusive);
    return exclusive || (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
           has_lock_file(path);
}

static bool open_port(struct serial *serial, GError **error)
{
    const char *const path = serial->transport.name;
    const int fd = open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

    serial->transport.fd = fd;
    if (fd < 0 && errno == EACCES)
        return refuse(error, "cannot open %s: permission denied (join the dialout group)", path);
    if (fd < 0 && errno == ENOENT)
        return refuse(error, "cannot open %s: no such device (see ls /dev/serial/by-id)", path);
    if (fd < 0 && errno != EBUSY)
        return refuse(error, "cannot open %s: %s", path, g_strerror(errno));
    if (fd < 0 || is_taken(fd, path))
        return refuse(error, "%s is busy " CLOSE_THE_OTHER, path);
    if (tcgetattr(fd, &serial->original) != 0)
        return refuse(error, "%s is no serial port (for a socket use unix:, for memory mem:)",
                      path);
    return true;
}

/* A USB adapter otherwise holds each short answer back for 16 ms. Other ports refuse this. */
static void ask_for_low_latency(int fd)
{
    struct serial_struct port;

    if (ioctl(fd, TIOCGSERIAL, &port) != 0)
        return;
    port.flags |= ASYNC_LOW_LATENCY;
    ioctl(fd, TIOCSSERIAL, &port);
}

static bool set_up(struct serial *serial, const char *baud, GError **error)
{
    const char *const path = serial->transport.name;

    if (path[0] == '\0')
        return refuse(error, "serial: needs a device, as in serial:/dev/ttyUSB0,115200");
    serial->chosen = baud ? find_rate(baud, error) : &rates[0];
    if (!serial->chosen || !open_port(serial, error))
        return false;
    ask_for_low_latency(serial->transport.fd);
    return set_rate(serial, serial->chosen) ||
           refuse(error, "%s cannot run at %u baud (choose a lower rate on both sides)", path,
                  serial->chosen->baud);
}

struct transport *serial_open(const char *address, GError **error)
{
    const char *const comma = strrchr(address, ',');
    struct serial *serial = g_new0(struct serial, 1);

    serial->transport.type = &serial_type;
    serial->transport.name = comma ? g_strndup(address, comma - address) : g_strdup(address);
    serial->transport.fd = -1;
    if (set_up(serial, comma ? comma + 1 : nullptr, error))
        return &serial->transport;
    transport_close(&serial->transport);
    return nullptr;
}
