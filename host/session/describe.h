/* What a control block says about its target, as a run's description. */
#ifndef HOST_SESSION_DESCRIBE_H
#define HOST_SESSION_DESCRIBE_H

#include "host/machine/options.h"
#include "host/stream/stream.h"

/*
 * The model that a virtual PMU imitates: that of the options, or else the shipped one that the
 * brand names. nullptr for real hardware, and for a model that the host does not have.
 */
struct vpmu_cpu_model *describe_model(const struct bp_pmu_report *pmu,
                                      const struct machine_options *options);

/* What a guest's driver would find on that model. */
struct bp_pmu_report describe_pmu(const struct vpmu_cpu_model *model);

/* The measurement in `control`, with each event under its usual name, and marked if modelled. */
struct run *describe_run(const struct bp_control *control, const struct machine_options *options);

#endif
