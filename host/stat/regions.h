/* Adds up named regions from their marks, and works out what the marks themselves cost. */
#ifndef HOST_STAT_REGIONS_H
#define HOST_STAT_REGIONS_H

#include "host/stat/results.h"

struct regions *regions_new(uint32_t event_count);
void regions_free(struct regions *regions);

/* Give it every record, in time order. */
void regions_take(struct regions *regions, const struct record *record);

/* A section for each region, with what lies inside it and without the cost of any mark. */
void regions_report(const struct regions *regions, const struct run *run, struct results *results);

/* How many were begun and never ended, and so are in no sum. */
uint64_t regions_unended(const struct regions *regions);

#endif
