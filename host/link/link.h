/* A way to reach a target's control block, agent and rings. Nothing above it knows which it is. */
#ifndef HOST_LINK_LINK_H
#define HOST_LINK_LINK_H

#include <glib.h>

#include "kernel/counter/control.h"

enum {
    SECONDS_WORTH_A_NOTE = 3 /* of waiting for a slow line */
};

enum link_access {
    LINK_LOOK,    /* changes nothing in the target, and gives every block that its rings hold */
    LINK_CONTROL, /* sends requests, and frees the blocks that it takes; one host at a time */
};

enum link_blocks {
    LINK_SEALED,
    LINK_ALL, /* the open ones too, which are not freed: for the end of a run */
};

struct block_sink {
    /* `block` is a copy, with its records after it. Its length and CPU have been checked. */
    bool (*take)(void *context, const struct bp_block *block, GError **error);
    void *context;
};

/* The start of each type's own struct. */
struct link {
    const struct link_type *type;
    char *name;                /* for messages */
    uint32_t bytes_per_second; /* of a slow line; else 0 */
};

/* An error with STATUS_TARGET_LOST says that a target which was there has gone. */
struct link_type {
    const char *prefix; /* with its colon */
    const char *form;   /* what follows it, for help */
    struct link *(*open)(const char *address, enum link_access access, GError **error);
    /* A fresh copy that passes link_check_control(). It may fail while the target still boots. */
    bool (*read_control)(struct link *link, struct bp_control *control, GError **error);
    /* Gives each block once, of the measurement in the control block that was read last. */
    bool (*take_blocks)(struct link *link, enum link_blocks which, const struct block_sink *sink,
                        GError **error);
    void (*close)(struct link *link);

    /* The rest is nullptr for a link that cannot be live. */

    /* At most BP_MESSAGE_MAX bytes. One request is under way at a time. */
    bool (*send)(struct link *link, const void *request, size_t size, GError **error);
    /* Appends the reply, once it has come. */
    bool (*receive)(struct link *link, GByteArray *reply, GError **error);
    /* The latest that is known of a CPU's bp_ring.heartbeat. */
    uint32_t (*heartbeat)(struct link *link, uint32_t cpu);
    /* Returns when there may be news or a signal has come, and within a tenth of a second. */
    bool (*wait)(struct link *link, GError **error);
};

/* `name` is PREFIX:ADDRESS, or a file, whose content then decides. */
struct link *link_open(const char *name, enum link_access access, GError **error);
void link_close(struct link *link);

/* The part of a link's name that is the file which it reads; nullptr if it reads none. */
const char *link_file(const char *name);

/* Whether the version is known, and every count and size is within the format's limits. */
bool link_check_control(const struct bp_control *control, GError **error);

/* `wanted`, or if a ring with that head has written over it, the oldest block that it still has. */
uint32_t link_oldest_block(const struct bp_geometry *geometry, uint32_t head, uint32_t wanted);

typedef struct link Link;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_close)

#endif
