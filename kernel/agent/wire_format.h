/*
 * What the frames of a stream link hold. docs/links.md is its specification.
 *
 * The host asks for some pieces of an object, and each comes in an answer of its own. The target
 * keeps no copy and no timer: the host asks again for what is missing, and every request may be
 * repeated without effect.
 */
#ifndef BP_WIRE_FORMAT_H
#define BP_WIRE_FORMAT_H

#include <stdint.h>

#include "kernel/counter/control.h"

enum {
    BP_WIRE_VERSION = 1,
    /* Set in an answer's version, so that neither side takes its own echo for the other. */
    BP_WIRE_FROM_TARGET = 0x80,
    BP_WIRE_LAST = 0x80, /* set in an answer's piece: no more follow for this request */
    /* Bytes. With 1 in 1,000 damaged, longer frames lose more to retries than they save. */
    BP_WIRE_PIECE = 128,
    BP_WIRE_PIECES = 64,
};

enum bp_wire_kind {
    /* These name an object. */
    BP_WIRE_STATUS = 1, /* bp_wire_status, up to the last CPU */
    BP_WIRE_CONTROL,    /* bp_control, up to the last event in use */
    BP_WIRE_BLOCK,      /* block `serial` of `cpu` in `run`, as far as it is written */
    BP_WIRE_REPLY,      /* the agent's reply to message `serial` */
    /*
     * The object is a uint64_t: the pieces of message `serial` that have arrived. If those are
     * `pieces`, its first `offset` bytes go to the agent, unless they have gone already.
     */
    BP_WIRE_POST,

    /* These get no answer: BP_WIRE_POST and BP_WIRE_STATUS show what came of them. */
    BP_WIRE_PUT,  /* the bytes that follow are `pieces` of message `serial`, at `offset` */
    BP_WIRE_FREE, /* the host has every block of `cpu` in `run` before `serial` */
};

struct bp_wire_request {
    uint8_t version; /* the first byte in every version */
    uint8_t kind;    /* enum bp_wire_kind */
    uint16_t tag;    /* comes back in the answers */
    uint16_t cpu;
    uint16_t offset;
    uint32_t run;
    uint32_t serial;
    uint64_t pieces; /* bit n stands for piece n */
};

/* The piece's bytes follow. */
struct bp_wire_answer {
    uint8_t version;
    uint8_t piece;
    uint16_t tag;
    uint16_t size; /* of the whole object; 0 if there is none, or none any more */
};

struct bp_wire_ring {
    uint32_t head;
    uint32_t heartbeat;
    uint32_t tail;
};

struct bp_wire_status {
    /* As they lie in the control block. */
    uint64_t boot_id;
    struct bp_geometry geometry;
    struct bp_state state;

    struct bp_wire_ring rings[BP_MAX_CPUS];
};

#endif
