/* Folded stacks: "comm;outer;...;leaf SAMPLES", as flame-graph tools read them. */
#ifndef HOST_OUTPUT_FOLDED_H
#define HOST_OUTPUT_FOLDED_H

#include "host/output/view.h"

/* What every format of `export` finds in viewing->options. */
struct export_options {
    struct view_choice view;
    const char *format;
    bool inlines;
    bool periods;
};

extern const struct view folded_view;

#endif
