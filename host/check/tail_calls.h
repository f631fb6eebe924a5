/* Which functions of one call ran on behalf of which others. */
#ifndef HOST_CHECK_TAIL_CALLS_H
#define HOST_CHECK_TAIL_CALLS_H

#include "host/check/calls.h"

/* Sets the holders and the doubters of each of its stays. */
void tail_calls_trace(const struct call *call);

#endif
