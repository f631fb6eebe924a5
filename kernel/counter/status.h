/* How a call into the core, or a request to the agent, can end. */
#ifndef BP_STATUS_H
#define BP_STATUS_H

/* These numbers cross the link: add new ones at the end. */
enum bp_status {
    BP_OK,
    BP_BUSY,          /* no counter is free, or another measurement has the buffers */
    BP_UNSUPPORTED,   /* this CPU or this port lacks the event or the feature */
    BP_INVALID,       /* a malformed argument or request */
    BP_TOO_MANY,      /* more events than BP_MAX_EVENTS would be open */
    BP_GROUP_TOO_BIG, /* a group cannot be on the counters all at once */
    BP_NO_TASK,
    BP_NO_CPU,
    BP_NO_MEMORY,
    BP_FORBIDDEN,      /* the target was not booted to allow it */
    BP_NOT_EXECUTABLE, /* the file is missing, or no program for this kernel */
};

/* With BP_UNSUPPORTED, the culprit is the index of an event, or what the port lacks. */
enum bp_lack {
    BP_LACKS_TASKS = 0x100,
    BP_LACKS_CHAINS,
};

#endif
