/* Compares a benchmark's figures with its baseline's. */
#ifndef HOST_CHECK_VERDICT_H
#define HOST_CHECK_VERDICT_H

#include "host/base/error.h"
#include "host/check/limits.h"

enum outcome {
    OUTCOME_SHOWN, /* it does not gate */
    OUTCOME_PASSED,
    OUTCOME_IMPROVED,
    OUTCOME_FAILED,
    OUTCOME_RECORDED, /* by an update */
    OUTCOME_ERROR,    /* of a benchmark that has no verdict */
    OUTCOMES
};

extern const char *const outcome_names[OUTCOMES];

/* Its texts belong to the figures. */
struct change {
    struct figure_key key;
    uint64_t before; /* 0 if the baseline lacks it */
    uint64_t now;
    bool is_new;
    bool modelled;
    bool gates;
    uint64_t share; /* the limit, if it gates */
    enum outcome outcome;
};

struct verdict {
    char *name;
    enum outcome outcome;
    GArray *changes; /* struct change: totals, regions, then functions that have a limit */
    GArray
        *growth; /* struct change: functions whose own count of a failed event grew, most first */
    GPtrArray *notes;
    GError *error;       /* with OUTCOME_ERROR */
    char *log;           /* what its runs printed, if that was kept */
    struct figures *now; /* nullptr if it was not measured */
};

struct verdict *verdict_new(const char *name);
void verdict_free(struct verdict *verdict);

/* Takes the error. */
void verdict_withhold(struct verdict *verdict, GError *error);

/* Judges verdict->now. `before` must outlive the verdict. */
void verdict_compare(struct verdict *verdict, const GArray *limits, const struct figures *before);

/* For an update: sets verdict->now beside `before`, which may be nullptr. */
void verdict_record(struct verdict *verdict, const GArray *limits, const struct figures *before);

/* For an update that was given up: its counts are then only shown. */
void verdict_unrecord(struct verdict *verdict);

/* Refuses limits that two runs of the same benchmark do not keep between themselves. */
bool verdict_check_spread(const GArray *limits, const struct figures *first,
                          const struct figures *second, GError **error);

enum exit_status verdict_status(const struct verdict *verdict);

/* "instructions", or "instructions in function parse". Free it with g_free(). */
char *change_label(const struct change *change);

#endif
