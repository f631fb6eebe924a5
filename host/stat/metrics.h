/* The figure that stat derives from an event and another, such as instructions per cycle. */
#ifndef HOST_STAT_METRICS_H
#define HOST_STAT_METRICS_H

#include "host/stat/results.h"

struct metric {
    const char *unit; /* nullptr if there is no figure; it starts with '%' for a share */
    double value;
    int decimals;
    bool modelled; /* what the event is set against is modelled */
};

struct metric metric_of(const struct results *results, const struct section *section,
                        uint32_t event);

#endif
