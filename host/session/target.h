/*
 * A live target: one that a link names, or a machine that is started for the purpose. It carries
 * requests, and notices a crash, a hang and the end of --timeout.
 *
 * A machine's runs repeat only if the host acts at the same points of the guest's time. So send
 * requests and take blocks only while target_is_steady(), as it is after opening and after a reply.
 */
#ifndef HOST_SESSION_TARGET_H
#define HOST_SESSION_TARGET_H

#include "host/base/timeout.h"
#include "host/link/link.h"
#include "host/machine/machine.h"
#include "kernel/agent/protocol.h"
#include "kernel/counter/buffer.h"
#include "kernel/counter/status.h"

struct target_options {
    const char *link; /* nullptr starts a machine */
    double timeout;
    struct machine_options machine;
};

extern const struct option_spec target_option_table[];

/* Rows for a command's groups, where its struct target_options lies at `offset`. */
#define TARGET_OPTION_GROUPS(offset)                            \
    {"The target", target_option_table, (offset)},              \
    {                                                           \
        "A machine that bareperf starts", machine_option_table, \
            (offset) + offsetof(struct target_options, machine) \
    }

/* Counts only time that was spent waiting for the target, in microseconds. */
struct watchdog {
    int64_t waited;
    int64_t asked_at;
    int64_t beat_at[BP_MAX_CPUS];
    uint32_t beats[BP_MAX_CPUS];
};

struct target {
    struct link *link;
    struct machine *machine;   /* nullptr for one that a link names */
    struct bp_control control; /* as of the last wait */
    bool asking;               /* a request has no reply yet */
    struct bp_reply reply;     /* to the last request */
    GByteArray *reply_body;

    /* Private. */
    const struct target_options *options;
    struct timeout timeout;
    bool held;
    struct watchdog watchdog;
};

/* Returns once the control block is there, and the agent too unless the target has none. */
struct target *target_open(const struct target_options *options, const struct machine_setup *setup,
                           GError **error);
void target_close(struct target *target);

bool target_is_steady(const struct target *target);

/* Lets the target run for a moment, and brings `control` and any reply up to date. */
bool target_wait(struct target *target, GError **error);

/* Fails once --timeout has passed. target_wait() asks this too. */
bool target_check_timeout(const struct target *target, GError **error);

/* The body is `head` and then `tail`. `asking` stays true until the reply is there. */
bool target_send(struct target *target, enum bp_request_type type, struct bp_bytes head,
                 struct bp_bytes tail, GError **error);

/* Sends, and waits for the reply. Its status is for the caller to judge. */
bool target_ask(struct target *target, enum bp_request_type type, struct bp_bytes head,
                struct bp_bytes tail, GError **error);

typedef struct target Target;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_close)

#endif
