/* Pausing, resuming and ending a measurement from a second terminal: by signal, or by a FIFO. */
#ifndef HOST_OUTSIDE_REMOTE_H
#define HOST_OUTSIDE_REMOTE_H

#include "host/outside/options.h"
#include "host/vpmu/outside/protocol.h"

struct remote {
    int fifo;         /* -1 for none */
    const char *made; /* its path, if it is to be removed again */
    char line[32];    /* so far */
    size_t length;
    enum outside_wish wish;
};

/* Makes the FIFO if need be, and says how to go on from --paused. Close it even if this fails. */
bool remote_open(struct remote *remote, const struct outside_options *options, GError **error);
void remote_close(struct remote *remote);

/* What was last asked for. It does not wait. */
enum outside_wish remote_wish(struct remote *remote);

#endif
