/* What to measure, and where: the options that record, stat and top share. */
#ifndef HOST_SESSION_OPTIONS_H
#define HOST_SESSION_OPTIONS_H

#include "host/outside/options.h"
#include "host/session/target.h"
#include "host/symbols/images.h"

struct measure_options {
    GPtrArray *events;
    bool all_cpus;
    GArray *cpus;
    GArray *pids;
    GArray *tids;
    double duration;
    GPtrArray *images;
    struct target_options target;
    struct outside_options outside;

    /* Of sampling_option_table. */
    uint64_t period;
    uint64_t frequency; /* may be OPTION_RATE_MAX */
    uint64_t ring_size;

    /* Each command sets these itself, or from options that are its own. */
    const char *program_name; /* what the target calls a PROGRAM that is a file; nullptr: its own */
    const char *more_events;  /* after those of -e, or the usual ones; may be nullptr */
    bool counting;            /* take no samples */
    bool inherit;
    bool one_group;
    bool chains;
    bool overwrite;
    bool per_thread;
    bool keeps_keyboard; /* a program is not to read the terminal */
    bool keeps_output;   /* nor to write to standard output, but to standard error */
    bool repeated;       /* the notes about this target have been given already */
    int input_copy;      /* for a program's standard input, as in struct feed */
    double interval;     /* seconds between counts; 0 for none */
    double flush;        /* seconds that a record may stay in the target; 0 for the default */
};

extern const struct option_spec selection_option_table[];
extern const struct option_spec sampling_option_table[];

/* Rows for a command's groups, where its struct measure_options lies at `offset`. */
#define MEASURE_OPTION_GROUPS(offset)                                                    \
    {"What to measure", selection_option_table, (offset)},                               \
        {"Your own kernel, and when to measure", outside_option_table,                   \
         (offset) + offsetof(struct measure_options, outside)},                          \
        {"Symbols", image_options, (offset) + offsetof(struct measure_options, images)}, \
        TARGET_OPTION_GROUPS((offset) + offsetof(struct measure_options, target))

#define MEASURE_USAGE                                                   \
    "[OPTION...] -- PROGRAM [ARG...]\n[OPTION...] --vm -- COMMAND...\n" \
    "[OPTION...] --target LINK [-- PROGRAM [ARG...]]"

/* The program and its arguments, or nullptr if there is none. */
char **measure_command(const struct operands *operands);

/* Refuses options that conflict. `command` is what follows them, or nullptr. */
bool measure_options_check(const struct measure_options *options, char **command, GError **error);

/* Whether a PROGRAM would be what is measured, as they choose no other tasks and no CPUs. */
bool measure_options_follow_program(const struct measure_options *options);

/* What is measured, for a heading: "'split 5'", "process id '3,4'", "'system wide'". */
char *measure_options_subject(const struct measure_options *options, char **command);

#endif
