/* The options of a measurement that the virtual PMU takes from outside the guest. */
#ifndef HOST_OUTSIDE_OPTIONS_H
#define HOST_OUTSIDE_OPTIONS_H

#include "host/cli/options.h"

#define OUTSIDE_FROM_RESET "reset"

/* All zeros is the default. */
struct outside_options {
    bool vm;
    const char *from;
    GPtrArray *until;
    GPtrArray *inside;
    GPtrArray *idle;
    const char *from_output;
    GPtrArray *until_output;
    GPtrArray *fail_output;
    const char *input;
    bool paused;
    const char *control;
    GArray *success_statuses;

    /* A command sets these itself. */
    bool exact;
    /* If given, other modelled events are counted only in total, which is many times faster. */
    GPtrArray *placed;
    GPtrArray *sampling; /* events that a PROGRAM's own kernel samples meanwhile */
};

extern const struct option_spec outside_option_table[];

/* Whether they ask for a measurement from outside. */
bool outside_is_chosen(const struct outside_options *options);

/* Whether `status` is in the list, if any, that --success-status gave. */
bool is_success_status(const GArray *statuses, int status);

struct measure_options;

/* Refuses what cannot be measured from outside, or not together. */
bool outside_options_check(const struct measure_options *options, char **command, GError **error);

#endif
