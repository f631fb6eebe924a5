/* Why a target's agent said no, in the user's terms. */
#ifndef HOST_SESSION_REFUSAL_H
#define HOST_SESSION_REFUSAL_H

#include "host/events/parse.h"
#include "kernel/agent/protocol.h"

/* What a status means, where the request has no better words for it. */
const char *refusal_text(uint32_t status);

/* Sets `error` to what the reply to a failed BP_REQUEST_START means, and returns false. */
bool refusal_explain(const struct bp_reply *reply, const struct event_list *list,
                     const struct bp_pmu_report *pmu, GError **error);

#endif
