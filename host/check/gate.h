/* Measures a suite, and holds it against a baseline or makes it one. */
#ifndef HOST_CHECK_GATE_H
#define HOST_CHECK_GATE_H

#include "host/check/jobs.h"
#include "host/check/suite.h"

struct gate {
    const char *path; /* of the baseline */
    struct suite *suite;
    bool whole; /* the suite is all that the baseline is for */
    struct job_plan plan;

    /* The outcome. The verdicts point into the baseline. */
    GPtrArray *verdicts;
    GTree *baseline;
};

/* Each adds a verdict for every benchmark, or fails as a whole. */
bool gate_check(struct gate *gate, GError **error);

/* Writes the baseline only if every benchmark ran well. */
bool gate_update(struct gate *gate, GError **error);

#endif
