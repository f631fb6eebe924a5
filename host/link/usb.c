/* A pair of bulk endpoints, through libusb: an xHCI debug port, or whatever has the ids given. */
#include <libusb.h>
#include <string.h>

#include "host/base/error.h"
#include "host/link/transport.h"

enum {
    /* Linux's ids for a debug port: of its driver, and of its early console. */
    DEBUG_VENDOR = 0x1d6b,
    DEBUG_PRODUCT = 0x0010,
    EARLY_DEBUG_PRODUCT = 0x0011,
    WRITE_MS = 500,
    REPLUG_SECONDS = 10,
    REPLUG_TRIES_PER_SECOND = 5,
};

/* FTDI's serial adapters. */
enum {
    FTDI_VENDOR = 0x0403,
    FTDI_STATUS_SIZE = 2, /* at the start of each packet from the device */
    FTDI_SET_DIVISOR = 3,
    FTDI_SET_FORMAT = 4,
    FTDI_SET_LATENCY = 9,
    FTDI_CLOCK = 3000000,
    FTDI_BAUD = 115200,
    FTDI_8N1 = 8,
    FTDI_LATENCY_MS = 2,
};

struct endpoints {
    int interface;
    uint8_t in;
    uint8_t out;
    uint16_t packet_size;
    uint8_t interface_count;
};

struct usb {
    struct transport transport;
    uint16_t vendor;
    uint16_t products[2];
    libusb_context *context;
    libusb_device_handle *handle; /* nullptr while it is unplugged */
    struct endpoints endpoints;
};

/* Releasing the interface gives it back to the kernel's driver, if it had one. */
static void release(struct usb *usb)
{
    if (usb->handle)
        libusb_release_interface(usb->handle, usb->endpoints.interface);
    g_clear_pointer(&usb->handle, libusb_close);
}

static void usb_close(struct transport *transport)
{
    struct usb *usb = (struct usb *)transport;

    release(usb);
    g_clear_pointer(&usb->context, libusb_exit);
    g_free(usb);
}

static struct endpoints bulk_endpoints(const struct libusb_interface_descriptor *interface)
{
    struct endpoints found = {.interface = interface->bInterfaceNumber};

    for (int i = 0; i < interface->bNumEndpoints; i++) {
        const struct libusb_endpoint_descriptor *endpoint = &interface->endpoint[i];

        if ((endpoint->bmAttributes & LIBUSB_TRANSFER_TYPE_MASK) != LIBUSB_TRANSFER_TYPE_BULK ||
            endpoint->wMaxPacketSize == 0)
            continue;
        if (endpoint->bEndpointAddress & LIBUSB_ENDPOINT_IN) {
            found.in = endpoint->bEndpointAddress;
            found.packet_size = endpoint->wMaxPacketSize;
        } else {
            found.out = endpoint->bEndpointAddress;
        }
    }
    return found;
}

/* A disk has such a pair too, and a mistyped id must not take it from under its file system. */
static bool find_endpoints(libusb_device *device, struct endpoints *found)
{
    struct libusb_config_descriptor *configuration;

    *found = (struct endpoints){};
    if (libusb_get_active_config_descriptor(device, &configuration) != 0)
        return false;
    for (int i = 0; i < configuration->bNumInterfaces && !(found->in && found->out); i++) {
        const struct libusb_interface *interface = &configuration->interface[i];

        if (interface->num_altsetting > 0 &&
            interface->altsetting->bInterfaceClass != LIBUSB_CLASS_MASS_STORAGE)
            *found = bulk_endpoints(interface->altsetting);
    }
    found->interface_count = configuration->bNumInterfaces;
    libusb_free_config_descriptor(configuration);
    return found->in && found->out;
}

static int set_up_ftdi(struct usb *usb)
{
    static const uint16_t settings[][2] = {
        {FTDI_SET_DIVISOR, FTDI_CLOCK / FTDI_BAUD},
        {FTDI_SET_FORMAT, FTDI_8N1},
        {FTDI_SET_LATENCY, FTDI_LATENCY_MS},
    };
    /* A chip with several ports numbers them from 1. */
    const uint16_t port = usb->endpoints.interface_count > 1;
    int status = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(settings) && status == 0; i++)
        status = libusb_control_transfer(usb->handle, LIBUSB_REQUEST_TYPE_VENDOR, settings[i][0],
                                         settings[i][1], port, nullptr, 0, WRITE_MS);
    usb->transport.bytes_per_second = FTDI_BAUD / BITS_PER_UART_BYTE;
    return status;
}

static bool claim(struct usb *usb, libusb_device *device, GError **error)
{
    const char *const name = usb->transport.name;

    if (!find_endpoints(device, &usb->endpoints))
        return refuse(error, "%s is no debug port or serial adapter (see lsusb for the ids)", name);

    int status = libusb_open(device, &usb->handle);

    if (status == 0) {
        libusb_set_auto_detach_kernel_driver(usb->handle, true);
        status = libusb_claim_interface(usb->handle, usb->endpoints.interface);
    }
    if (status == 0 && usb->vendor == FTDI_VENDOR)
        status = set_up_ftdi(usb);
    if (status == 0)
        return true;
    release(usb);
    if (status == LIBUSB_ERROR_ACCESS)
        return refuse(error,
                      "cannot open %s: permission denied (copy 70-bareperf.rules to "
                      "/etc/udev/rules.d, and plug it in again)",
                      name);
    if (status == LIBUSB_ERROR_BUSY)
        return refuse(error, "%s is busy (end the other program that has it)", name);
    return refuse(error, "cannot open %s: %s", name, libusb_strerror(status));
}

static bool is_wanted(const struct usb *usb, libusb_device *device)
{
    struct libusb_device_descriptor ids;

    return libusb_get_device_descriptor(device, &ids) == 0 && ids.idVendor == usb->vendor &&
           (ids.idProduct == usb->products[0] || ids.idProduct == usb->products[1]);
}

static bool claim_the_one(struct usb *usb, libusb_device **devices, GError **error)
{
    const char *const name = usb->transport.name;
    libusb_device *found = nullptr;

    for (libusb_device **device = devices; device && *device; device++) {
        if (!is_wanted(usb, *device))
            continue;
        if (found)
            return refuse(error, "more than one device is %s (unplug one, or use serial:)", name);
        found = *device;
    }
    if (!found)
        return refuse(error,
                      "%s is not plugged in (boot the target with its USB link on, and use a USB 3 "
                      "debug cable; lsusb shows what is there)",
                      name);
    return claim(usb, found, error);
}

/* With a new context each time, as an old one hears of new devices only where udev runs. */
static bool connect_device(struct usb *usb, GError **error)
{
    libusb_device **devices = nullptr;

    g_clear_pointer(&usb->context, libusb_exit);
    if (libusb_init(&usb->context) == 0)
        libusb_get_device_list(usb->context, &devices);

    const bool claimed = claim_the_one(usb, devices, error);

    libusb_free_device_list(devices, true);
    return claimed;
}

/* The target keeps each block until it is acknowledged, so the run can go on where it was. */
static bool await_replug(struct usb *usb, GError **error)
{
    const char *const name = usb->transport.name;
    const int64_t end = g_get_monotonic_time() + REPLUG_SECONDS * G_TIME_SPAN_SECOND;

    release(usb);
    note("%s was unplugged; waiting %d s for it", name, REPLUG_SECONDS);
    while (g_get_monotonic_time() < end) {
        g_usleep(G_USEC_PER_SEC / REPLUG_TRIES_PER_SECOND);
        if (connect_device(usb, nullptr)) {
            note("%s is back", name);
            return true;
        }
    }
    return lose_target(error, "%s was unplugged, and did not come back", name);
}

/* Returns how many bytes moved, or -1. A transfer that timed out may still have moved some. */
static gssize transfer(struct usb *usb, uint8_t endpoint, uint8_t *bytes, size_t size,
                       int timeout_ms, GError **error)
{
    int moved = 0;
    /* To libusb a timeout of 0 means for ever. */
    int status =
        libusb_bulk_transfer(usb->handle, endpoint, bytes, (int)size, &moved, MAX(timeout_ms, 1));

    if (status == LIBUSB_ERROR_PIPE)
        status = libusb_clear_halt(usb->handle, endpoint);
    if (status == 0 || status == LIBUSB_ERROR_TIMEOUT || status == LIBUSB_ERROR_INTERRUPTED)
        return moved;
    /* A pulled cable shows as any of several errors, before the hub reports it. */
    return await_replug(usb, error) ? 0 : -1;
}

static gssize strip_ftdi_status(uint8_t *bytes, gssize size, uint16_t packet_size)
{
    gssize kept = 0;

    for (gssize i = 0; i < size; i++) {
        if (i % packet_size >= FTDI_STATUS_SIZE)
            bytes[kept++] = bytes[i];
    }
    return size < 0 ? size : kept;
}

static gssize usb_read(struct transport *transport, uint8_t *bytes, int timeout_ms, GError **error)
{
    struct usb *usb = (struct usb *)transport;
    const int64_t end = g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND;
    gssize size;

    /* A packet may hold no data, which is not yet the end of the wait. */
    do {
        const struct endpoints endpoints = usb->endpoints;

        size = transfer(usb, endpoints.in, bytes, TRANSPORT_READ_SIZE, timeout_ms, error);
        if (usb->vendor == FTDI_VENDOR)
            size = strip_ftdi_status(bytes, size, endpoints.packet_size);
        timeout_ms = (int)((end - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND);
    } while (size == 0 && timeout_ms > 0);
    return size;
}

static bool usb_write(struct transport *transport, const uint8_t *bytes, size_t size,
                      GError **error)
{
    struct usb *usb = (struct usb *)transport;
    gssize moved = 1;

    for (; size > 0 && moved > 0; bytes += moved, size -= (size_t)moved) {
        moved = transfer(usb, usb->endpoints.out, (uint8_t *)bytes, size, WRITE_MS, error);
        if (moved < 0)
            return false;
    }
    return true;
}

static const struct transport_type usb_type = {
    .if_silent = "is the target running, with its link on that device?",
    .read = usb_read,
    .write = usb_write,
    .close = usb_close,
};

static bool parse_ids(struct usb *usb, const char *address, GError **error)
{
    g_auto(GStrv) ids = g_strsplit(address, ":", -1);
    guint64 vendor = DEBUG_VENDOR;
    guint64 product = DEBUG_PRODUCT;

    if (ids[0] && (g_strv_length(ids) != 2 ||
                   !g_ascii_string_to_unsigned(ids[0], 16, 0, UINT16_MAX, &vendor, nullptr) ||
                   !g_ascii_string_to_unsigned(ids[1], 16, 0, UINT16_MAX, &product, nullptr)))
        return refuse(error, "'%s' is not VID:PID in hex (as in usb:1d6b:0010)", address);
    usb->vendor = (uint16_t)vendor;
    usb->products[0] = (uint16_t)product;
    usb->products[1] = ids[0] ? (uint16_t)product : EARLY_DEBUG_PRODUCT;
    usb->transport.name = g_strdup_printf("usb:%04x:%04x", usb->vendor, usb->products[0]);
    return true;
}

struct transport *usb_open(const char *address, GError **error)
{
    struct usb *usb = g_new0(struct usb, 1);

    usb->transport.type = &usb_type;
    if (parse_ids(usb, address, error) && connect_device(usb, error))
        return &usb->transport;
    transport_close(&usb->transport);
    return nullptr;
}
