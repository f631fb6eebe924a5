/* A line of bytes to a target. It may lose, change or repeat any of them. */
#ifndef HOST_LINK_TRANSPORT_H
#define HOST_LINK_TRANSPORT_H

#include <glib.h>
#include <stdint.h>

enum {
    TRANSPORT_READ_SIZE = 16384,
    BITS_PER_UART_BYTE = 10,
    USUAL_BAUD = 115200,
};

/* The start of each type's own struct. */
struct transport {
    const struct transport_type *type;
    char *name;                /* for messages */
    uint32_t bytes_per_second; /* 0 if that is unknown, or plenty */
    int fd;                    /* of a type that has one */
};

/* An error says that the line has gone for good. */
struct transport_type {
    const char *if_silent; /* what to check when nothing answers */
    /* Fills up to TRANSPORT_READ_SIZE bytes. Returns how many, 0 once the time is up, or -1. */
    gssize (*read)(struct transport *transport, uint8_t *bytes, int timeout_ms, GError **error);
    /* Drops what a stuck line does not take, as noise would. */
    bool (*write)(struct transport *transport, const uint8_t *bytes, size_t size, GError **error);
    /* Optional. Changes to the next of the usual baud rates, and returns it; 0 after the last. */
    uint32_t (*try_next_baud)(struct transport *transport);
    void (*close)(struct transport *transport);
};

/* `address` is what follows the prefix of the link. */
struct transport *serial_open(const char *address, GError **error);
struct transport *unix_open(const char *address, GError **error);
struct transport *tcp_open(const char *address, GError **error);
struct transport *usb_open(const char *address, GError **error);

void transport_close(struct transport *transport);

/* The read and write of a type whose `fd` is set not to block. */
gssize descriptor_read(struct transport *transport, uint8_t *bytes, int timeout_ms, GError **error);
bool descriptor_write(struct transport *transport, const uint8_t *bytes, size_t size,
                      GError **error);

/* Whether one of poll()'s `events`, or an error, came in time. A signal does not end the wait. */
bool descriptor_wait(int fd, short events, int timeout_ms);

#endif
