/* One thing to measure and to judge. */
#ifndef HOST_CHECK_BENCHMARK_H
#define HOST_CHECK_BENCHMARK_H

#include <sys/types.h>

#include "host/check/limits.h"
#include "host/session/options.h"

/* All zeros is the default. */
struct benchmark_options {
    struct measure_options measure;
    GPtrArray *limits;
    const char *input;
};

extern const struct option_spec benchmark_gate_table[];
extern const struct option_spec benchmark_stretch_table[];
extern const struct option_spec benchmark_machine_table[];

/* Rows for a command's groups, where its struct benchmark_options lies at `offset`. */
#define BENCHMARK_OPTION_GROUPS(offset)                                              \
    {"What gates", benchmark_gate_table, (offset)},                                  \
        {"Your own kernel, and when to measure", benchmark_stretch_table, (offset)}, \
    {                                                                                \
        "The machine", benchmark_machine_table, (offset)                             \
    }

/* Those rows at offset 0, and the row that ends them. */
extern const struct option_group benchmark_groups[];

/* The texts of its options belong to the command line, or to its suite. */
struct benchmark {
    char *name;
    GStrv command;
    const char *folder; /* to run in; nullptr for the present one */
    struct benchmark_options options;
    GArray *limits;    /* struct limit; set by benchmark_prepare() */
    off_t input_start; /* where each run begins to read an input that is a file */
};

struct benchmark *benchmark_new(const char *name, GError **error);
void benchmark_free(struct benchmark *benchmark);

/* Parses the limits, and refuses a benchmark whose run could end early unnoticed. */
bool benchmark_prepare(struct benchmark *benchmark, GError **error);

/* Adds the events that the limits name. If none was asked for, also `before`'s or the usual. */
void benchmark_choose_events(struct benchmark *benchmark, const struct figures *before);

/* Adds each of `more` to `*list`. Either list may be nullptr. */
void texts_extend(GPtrArray **list, GPtrArray *more);

#endif
