/* What the end of a measurement from outside means. */
#ifndef HOST_OUTSIDE_VERDICT_H
#define HOST_OUTSIDE_VERDICT_H

#include "host/outside/guest.h"

/* Fails if the guest crashed or was lost, or if something that was waited for never came. */
bool verdict_judge(const struct guest *guest, bool interrupted, GError **error);

/* Whether the guest was seen to do all that was measured: it reached an end, or returned. */
bool verdict_is_proven(const struct guest *guest);

/* Fails unless the COMMAND of that name has ended with a status of --success-status. */
bool verdict_judge_status(const struct measure_options *options, const char *name, int status,
                          GError **error);

/* Says what else the user should know of the run. */
void verdict_remark(const struct guest *guest);

#endif
