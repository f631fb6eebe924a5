/* Linux's perf.data as an input, in file or pipe form. */
#ifndef HOST_PERFDATA_READER_H
#define HOST_PERFDATA_READER_H

#include "host/recording/input.h"

extern const struct input_format perfdata_format;

#endif
