/* export --format perf: a file that Linux's perf reads. */
#ifndef HOST_PERFDATA_EXPORT_H
#define HOST_PERFDATA_EXPORT_H

#include "host/output/view.h"

extern const struct view perfdata_view;

#endif
