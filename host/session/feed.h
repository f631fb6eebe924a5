/* A program's standard input, gathered from bareperf's own as the program asks for it. */
#ifndef HOST_SESSION_FEED_H
#define HOST_SESSION_FEED_H

#include <sys/types.h>

#include "host/stream/run.h"
#include "kernel/agent/protocol.h"

struct feed {
    bool keeps_keyboard; /* a terminal is not read, and gives the end at once */
    /*
     * 0, or a file that keeps all that was read. A later run that is given the same file reads that
     * first, so a pipe can serve several runs, and no more is taken from it than they ask for.
     */
    int copy;

    bool ready;  /* `bytes` may go to the program; none of them mean the end */
    size_t size; /* of `bytes` */
    uint8_t bytes[BP_INPUT_MAX];

    /* Private. */
    off_t offset;
    unsigned vain_waits;
};

/* Makes an empty file for `copy`. */
bool feed_open_copy(int *copy, GError **error);

/* Reads what has come, after a short wait if `patient`. Typing makes the run unrepeatable. */
bool feed_gather(struct feed *feed, struct run *run, bool patient, GError **error);

/* Forgets the bytes that were ready. */
void feed_clear(struct feed *feed);

#endif
