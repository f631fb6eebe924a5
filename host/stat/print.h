/* Lays stat's results out as perf stat does: for people, as columns, or as JSON lines. */
#ifndef HOST_STAT_PRINT_H
#define HOST_STAT_PRINT_H

#include <stdio.h>

#include "host/stat/results.h"

struct stat_printer {
    FILE *file;
    const char *separator; /* of columns; nullptr for none */
    bool json;
    const char *subject; /* what was measured, for the heading */
    bool spreads;        /* there are to be several runs */

    /* Private. */
    bool begun;
};

/* `end` is in nanoseconds from the start. */
void stat_print_interval(struct stat_printer *printer, const struct results *results, uint64_t end);

void stat_print_totals(struct stat_printer *printer, const struct results *results);

#endif
