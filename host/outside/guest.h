/* One machine that is measured from outside: the host's end of the plugin's socket. */
#ifndef HOST_OUTSIDE_GUEST_H
#define HOST_OUTSIDE_GUEST_H

#include <stdio.h>

#include "host/link/link.h"
#include "host/machine/qemu_line.h"
#include "host/outside/triggers.h"
#include "host/session/source.h"

struct guest_setup {
    const struct measure_options *options;
    const char *program;          /* the path of a PROGRAM, or nullptr */
    const struct qemu_line *line; /* or else QEMU's arguments, */
    const char *folder;           /* and its working directory */
    bool paced;
    bool attended;
};

enum guest_stage {
    GUEST_EXPECTED, /* its QEMU has yet to connect */
    GUEST_GREETED,
    GUEST_RUNNING, /* it has a run */
    GUEST_ENDED,   /* it has said why */
};

struct guest {
    const struct measure_options *options;
    const char *plugin_arguments[3];
    int socket; /* to wait on; -1 once QEMU has gone */
    enum guest_stage stage;
    struct run *run;
    struct images *images;
    struct matcher *matcher;
    struct outside_plan plan;
    struct trigger_words words;
    struct outside_ending ending;

    /* Private. */
    GArray *given;
    char *plugin_argument;
    char *unrepeatable;
    bool connected;
    bool provisional;
    int area;
    struct link *link;
    enum outside_wish wish;
    const struct run_sink *sink; /* once it has begun */
    FILE *spool;                 /* the blocks that the sink cannot have yet */
};

/* Opens the images, and refuses whatever can be refused before the machine starts. */
struct guest *guest_new(const struct guest_setup *setup, GError **error);
void guest_free(struct guest *guest);

/* Answers what has come on its socket. */
bool guest_serve(struct guest *guest, GError **error);

/* The plugin hears of it within a few milliseconds of the guest's time. */
void guest_wish(struct guest *guest, enum outside_wish wish);

/* Stops listening to its QEMU. */
void guest_hang_up(struct guest *guest);

/* Begins its run in the sink, unless it has. Until then its blocks are kept. It must have a run. */
bool guest_begin(struct guest *guest, const struct run_sink *sink, GError **error);

/* Once its QEMU has gone: passes on the last blocks, and ends the run. It must have begun. */
bool guest_finish(struct guest *guest, GError **error);

#endif
