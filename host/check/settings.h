/* What a benchmark's counts depend on, besides its code. */
#ifndef HOST_CHECK_SETTINGS_H
#define HOST_CHECK_SETTINGS_H

#include "host/check/benchmark.h"
#include "host/outside/exact.h"

#define SETTING_CUT_CHAINS "cut-chains"
#define SETTING_UNREPEATABLE "unrepeatable"

/* None of them names the PROGRAM's file, or the present folder. */
void settings_describe(struct figures *figures, const struct benchmark *benchmark,
                       const struct exact_counts *counts);

/* Adds a note for each difference, and refuses one that makes the counts incomparable. */
bool settings_compare(const struct figures *before, const struct figures *now, bool modelled_gates,
                      GPtrArray *notes, GError **error);

#endif
