/* The links that reach a target over a line of bytes. They all speak one protocol. */
#ifndef HOST_LINK_STREAM_H
#define HOST_LINK_STREAM_H

#include "host/link/link.h"
#include "host/link/transport.h"

extern const struct link_type serial_link;
extern const struct link_type unix_link;
extern const struct link_type tcp_link;
extern const struct link_type usb_link;

/* Takes over `transport`. If that is nullptr, `error` has been set already. */
struct link *stream_link_over(struct transport *transport, enum link_access access, GError **error);

#endif
