/* How much a stream held, and how much it should have held. */
#ifndef HOST_STREAM_TOTALS_H
#define HOST_STREAM_TOTALS_H

#include "host/stream/record.h"
#include "host/stream/run.h"

struct event_totals {
    uint64_t samples;
    uint64_t weight;            /* the sum of their periods */
    struct event_counts counts; /* the sum of each CPU's latest counts record */
};

struct totals {
    uint64_t samples;
    uint64_t kernel_samples;
    uint64_t halted_samples;
    uint64_t cut_chains;
    uint64_t records[RECORD_LOSS + 1]; /* by kind */
    struct loss_record lost;
    bool counted;        /* the final counts are there, so `taken` is known */
    uint64_t taken;      /* samples that the target took, kept or not */
    uint64_t throttled;  /* times that a CPU stretched its periods */
    uint64_t first_time; /* of the samples, in nanoseconds */
    uint64_t last_time;
    struct event_totals *events; /* one for each of the run's */

    /* From the source. */
    uint64_t unknown_parts; /* stepped over, as a later version wrote them */
    uint64_t bad_records;   /* that do not decode, or pass a limit */
    uint64_t late_records;  /* that came after later ones had been passed on */
    uint64_t damaged_bytes;
    uint64_t damaged_places;
    bool cut; /* the file's end is missing */
};

/* The end is there, and nothing in the file failed its check. */
bool totals_complete(const struct totals *totals);

/* One sentence for each kind of loss, with its cure; none if nothing is missing. */
GPtrArray *totals_caveats(const struct totals *totals, const struct run *run);

/* Prints those as warnings. */
void totals_warn(const struct totals *totals, const struct run *run);

#endif
