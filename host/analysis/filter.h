/* Chooses samples: the options that report, script, export and annotate share. */
#ifndef HOST_ANALYSIS_FILTER_H
#define HOST_ANALYSIS_FILTER_H

#include "host/stream/stream.h"

enum mode_choice {
    MODE_ANY,
    MODE_USER,
    MODE_KERNEL
};

struct filter_choice {
    const char *event;
    GPtrArray *comms;
    GPtrArray *images;
    GPtrArray *symbols;
    GPtrArray *callers;
    GPtrArray *lines;
    GArray *pids;
    GArray *tids;
    GArray *cpus;
    enum mode_choice mode;
    const char *time;
    bool no_idle;
};

extern const struct option_spec filter_options[];

/* `choice` must outlive it. */
struct filter *filter_new(const struct filter_choice *choice, const struct run *run,
                          GError **error);
void filter_free(struct filter *filter);

/* The index of the event that -e chose, or -1. */
int filter_event(const struct filter *filter);

/* Whether the sink must ask for chains, or for exact places, for its sake. */
bool filter_needs_chains(const struct filter *filter);
bool filter_needs_lines(const struct filter *filter);

bool filter_takes(struct filter *filter, const struct sample *sample);

/* For any other record: by task, CPU and time alone. */
bool filter_takes_record(struct filter *filter, const struct record *record, const char *comm);

/* Warns if there were samples, and it took none of them. */
void filter_warn(const struct filter *filter);

#endif
