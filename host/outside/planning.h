/* Chooses the events and settings of a measurement from outside. */
#ifndef HOST_OUTSIDE_PLANNING_H
#define HOST_OUTSIDE_PLANNING_H

#include "host/session/options.h"
#include "host/stream/run.h"
#include "host/vpmu/outside/protocol.h"

/* Fills in the plan's target, settings and events for a machine, and describes that run. */
struct run *planning_choose(struct outside_plan *plan, const struct measure_options *options,
                            uint32_t cpus, GError **error);

#endif
