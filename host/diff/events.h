/* Which events of two runs may be compared. */
#ifndef HOST_DIFF_EVENTS_H
#define HOST_DIFF_EVENTS_H

#include "host/stream/run.h"

/* Whether they count the same thing in the same modes, however spelt and however precisely. */
bool events_are_comparable(const struct run_event *a, const struct run_event *b);

#endif
