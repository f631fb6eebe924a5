/* The xHCI debug port as the board's line. */
#include "boards/line.h"

#include "boards/usb/debug_port.h"

static struct debug_port port;

static bool usb_read(uint8_t *byte)
{
    return debug_port_read(&port, byte);
}

static size_t usb_room(void)
{
    return debug_port_room(&port);
}

static void usb_write(uint8_t byte)
{
    debug_port_write(&port, byte);
}

static void usb_finish(bool more)
{
    (void)more;
    debug_port_poll(&port);
}

const struct board_line *board_open_usb_line(unsigned skip, void *(*map)(struct memory_range))
{
    static const struct board_line line = {usb_read, usb_room, usb_write, usb_finish};
    struct xhci_controller controller = {};

    while (xhci_find_next(&controller)) {
        controller.registers = map(
            (struct memory_range){controller.physical, controller.physical + XHCI_REGISTERS_SIZE});
        if (controller.registers && xhci_find_debug_port(&controller) && skip-- == 0)
            return debug_port_init(&port, virtual_to_physical(&port), &controller) ? &line
                                                                                   : nullptr;
    }
    return nullptr;
}
