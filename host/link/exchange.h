/*
 * The host's end of a stream link's line: it asks until it has every piece of an object, and passes
 * on the console text that comes in between. After one failure every call gives that same error.
 */
#ifndef HOST_LINK_EXCHANGE_H
#define HOST_LINK_EXCHANGE_H

#include <stdio.h>

#include "host/link/transport.h"
#include "kernel/agent/wire_format.h"

struct wire_object {
    size_t size; /* 0 if the target has no such thing */
    alignas(uint64_t) uint8_t bytes[BP_WIRE_PIECES * BP_WIRE_PIECE];
};

/* Takes over `transport`. Returns once a target has answered, or says why none does. */
struct exchange *exchange_open(struct transport *transport, GError **error);
void exchange_close(struct exchange *exchange);

/* Where console text goes from now on. At first that is standard error. */
void exchange_set_console(struct exchange *exchange, FILE *console);

/* Queues a request that gets no answer. It goes out ahead of the next call below. */
void exchange_tell(struct exchange *exchange, struct bp_wire_request request, const void *bytes,
                   size_t size);

/* An object that grows meanwhile is given at the size that it had first. */
bool exchange_fetch(struct exchange *exchange, struct bp_wire_request request,
                    struct wire_object *object, GError **error);

/* Attends to the console for that long. */
bool exchange_idle(struct exchange *exchange, int milliseconds, GError **error);

/* A bit for each piece of `size` bytes. */
uint64_t wire_pieces_of(size_t size);

#endif
