/* What a benchmark's counts depend on, besides its code. */
#ifndef HOST_CHECK_SETTINGS_H
#define HOST_CHECK_SETTINGS_H

#include "host/check/benchmark.h"
#include "host/check/tally.h"

#define SETTING_CUT_CHAINS "cut-chains"
#define SETTING_UNREPEATABLE "unrepeatable"

/* Absent where functions' totals have interrupts in them, and lack tail calls. */
#define SETTING_METHOD "method"

/* Of an event with a name= term: how it was asked for. */
#define SETTING_EVENT "event"

/* Of a function that leaves by a jump: whether its total has all that this leads to. */
#define SETTING_TAIL_CALLS "tail-calls"
#define TAIL_CALLS_COUNTED "counted"
#define TAIL_CALLS_UNCLEAR "unclear"

/* None of them names the PROGRAM's file, or the present folder. */
void settings_describe(struct figures *figures, const struct benchmark *benchmark,
                       const struct tally *tally);

/* Adds a note for each difference, and refuses one that makes the counts incomparable. */
bool settings_compare(const struct figures *before, const struct figures *now, bool modelled_gates,
                      GPtrArray *notes, GError **error);

/* For an update: notes a crash that it makes the rule. `before` may be nullptr. */
void settings_note_accepted(const struct figures *before, const struct figures *now,
                            GPtrArray *notes);

#endif
