/*
 * The host's requests and the agent's replies, the same over every link. A request is a
 * bp_request and then its body; a reply is a bp_reply and then its body, if it has one.
 */
#ifndef BP_PROTOCOL_H
#define BP_PROTOCOL_H

#include <stdint.h>

#include "kernel/counter/control.h"

enum bp_request_type {
    /*
     * Body: bp_settings, then its events. Ends whatever the agent was measuring, and starts this.
     * A spawned program then runs, and its end ends the measurement; so does the end of the last
     * task that is followed, or the duration. state.phase then becomes BP_PHASE_FINISHED.
     */
    BP_REQUEST_START = 1,
    BP_REQUEST_STOP, /* kills a spawned program, too */
    /* Body: bp_load, then some bytes of the file. Pieces come in order. */
    BP_REQUEST_LOAD,
    /* Body: the file's name, then argv, each ended by a zero. The reply's value is the pid. */
    BP_REQUEST_SPAWN,
    /* Body: bytes for the program to read, none at the end. Answers state.input_wanted. */
    BP_REQUEST_INPUT,
    BP_REQUEST_PROBE,
};

enum {
    BP_INPUT_MAX = 4096
};

struct bp_request {
    uint32_t type; /* enum bp_request_type */
    uint32_t reserved;
};

struct bp_load {
    uint32_t offset;
    uint32_t file_size;
    char name[BP_PATH_MAX + 1];
};

struct bp_reply {
    uint32_t status; /* enum bp_status */
    uint32_t value;  /* of a failed START: the index of the event, the id or the CPU at fault */
    uint64_t unsupported; /* of a START: bit n is set if optional event n was left out */
};

#endif
