/*
 * The agent answers the host's requests, and trusts none of them. Give it a kernel thread that
 * calls bp_agent_poll() once all CPUs are up, and again whenever bp_agent_has_work().
 */
#ifndef BP_AGENT_H
#define BP_AGENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/agent/protocol.h"
#include "kernel/counter/counter.h"

/* Optional services. They run inside bp_agent_poll(). A request for a missing one is forbidden. */
struct bp_agent_port {
    /* Stores a piece of a file. The name ends in a zero, and the piece lies within the file. */
    enum bp_status (*load)(const struct bp_load *piece, struct bp_bytes bytes);
    /* Makes a process that does not run yet. `arguments` is strings, each ended by a zero. */
    enum bp_status (*spawn)(const char *file, struct bp_bytes arguments, uint32_t *pid);
    /* These two come with spawn. Killing a process that has already gone does nothing. */
    void (*release)(uint32_t pid);
    void (*kill)(uint32_t pid);
    /* Answers bp_agent_want_input(), with at most BP_INPUT_MAX bytes; none means the end. */
    void (*input)(struct bp_bytes bytes);
    /* Tests the PMU while nothing is open. `*size` is the room at `report`, then what was used. */
    enum bp_status (*probe)(void *report, size_t *size);
};

enum bp_agent_stage {
    BP_AGENT_IDLE,
    BP_AGENT_NAMING, /* the task table goes out before the first sample */
    BP_AGENT_MEASURING,
    BP_AGENT_ENDING, /* the last records wait for room */
};

struct bp_agent {
    struct bp_system *system;
    struct bp_state *state; /* in the control block */
    struct bp_mailbox *mailbox;
    const struct bp_agent_port *port;
    enum bp_agent_stage stage;
    bool news;        /* the state has changed since the host was last given the machine */
    uint32_t spawned; /* the pid that waits for a START, or 0 */
    uint32_t program; /* the pid that is being measured, or 0 */
    struct bp_measurement measurement;
};

/* `port` may be NULL. */
void bp_agent_init(struct bp_agent *agent, struct bp_system *system,
                   const struct bp_agent_port *port);

/* Cheap, and safe in an interrupt: ask at each tick, so that an idle agent disturbs nothing. */
bool bp_agent_has_work(const struct bp_agent *agent);

/* Opens and closes measurements, so keep it apart from the kernel's own calls of that kind. */
void bp_agent_poll(struct bp_agent *agent);

/*
 * Serves the request of `size` bytes in `message`, which is aligned to 8 and has room for
 * BP_MESSAGE_MAX. Leaves the reply there, and returns its size. For links; the mailbox is built in.
 */
size_t bp_agent_serve(struct bp_agent *agent, void *message, size_t size);

/* These two are safe anywhere but in an NMI. */

/* Any process has ended, after bp_task_exit() of its last thread. */
void bp_agent_process_ended(struct bp_agent *agent, uint32_t pid, uint32_t status);
/* The spawned program waits for input. */
void bp_agent_want_input(struct bp_agent *agent);

#endif
