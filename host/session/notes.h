/* What the user should know about a run, said on standard error as it goes. */
#ifndef HOST_SESSION_NOTES_H
#define HOST_SESSION_NOTES_H

#include "host/stream/stream.h"

/* If the target can sample one of the run's clocks only at its tick, says so. */
void note_coarse_clocks(const struct run *run, const struct bp_pmu_report *pmu);

/* If none of the run's events gives data addresses, says which would. */
void note_missing_addresses(const struct run *run);

/* Gives a note for each enum bp_finding that bears on the results, and is not `known`. */
void note_findings(const struct bp_pmu_report *pmu, uint32_t known);

/* If the record says that a task died of an exception, says which and where. For a struct sink. */
void note_fault(void *context, const struct record *record, const char *comm,
                const struct place *place);

#endif
