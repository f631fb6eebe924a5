/*
 * The latest counts of each CPU and thread of one run. A target's counts run from the start, so
 * every sum is made afresh, and an interval is the difference of two readings.
 */
#ifndef HOST_STAT_LEDGER_H
#define HOST_STAT_LEDGER_H

#include "host/stat/results.h"

/* `run` has at most BP_EVENT_CODES events, and must outlive the ledger. */
struct ledger *ledger_new(const struct run *run);
void ledger_free(struct ledger *ledger);

/* Give it every record, in time order, with the name of its task. */
void ledger_take(struct ledger *ledger, const struct record *record, const char *comm);

/* Whether the readings for an interval are all in, as `next` shows. Ask before taking `next`. */
bool ledger_interval_is_due(const struct ledger *ledger, const struct record *next);

/*
 * Adds the counts since the last interval: up to the readings that are due or, with `last`, up to
 * the end. Returns the interval's end, in nanoseconds from the start.
 */
uint64_t ledger_report_interval(struct ledger *ledger, enum scope scope, bool last,
                                struct results *results);

/* Adds the counts of the whole run: one sum, or a section for each CPU or each thread. */
void ledger_report(const struct ledger *ledger, enum scope scope, struct results *results);

#endif
