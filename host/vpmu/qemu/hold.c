/* The plugin's side of the hold; boards/qemu/hold.h has the contract. */
#include "boards/qemu/hold.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/vpmu/qemu/plugin.h"

static int host = -1;

static uint64_t read_port(void *, uint64_t, unsigned)
{
    return UINT8_MAX; /* as where there is no device */
}

static void write_port(void *, uint64_t, uint64_t value, unsigned)
{
    uint8_t byte = value;

    if (TEMP_FAILURE_RETRY(send(host, &byte, 1, MSG_NOSIGNAL)) != 1 ||
        TEMP_FAILURE_RETRY(recv(host, &byte, 1, 0)) != 1)
        _exit(EXIT_FAILURE);
}

static void attach(void)
{
    static const struct qemu_region_ops ops = {
        .read = read_port,
        .write = write_port,
        .endianness = QEMU_LITTLE_ENDIAN,
    };

    if (host >= 0)
        plugin_map(get_system_io(), BP_HOLD_PORT, 1, &ops, nullptr);
}

static bool configure(const char *key, const char *value, GError **error)
{
    uint64_t number;

    if (!g_str_equal(key, "hold") ||
        !g_ascii_string_to_unsigned(value, 10, 0, INT_MAX, &number, error))
        return false;
    host = (int)number;
    return true;
}

const struct face hold_face = {.configure = configure, .attach = attach};
