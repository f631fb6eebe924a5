/* The header of a perf.data file in file form, and the sections that it points to. */
#ifndef HOST_PERFDATA_HEADER_H
#define HOST_PERFDATA_HEADER_H

#include "host/perfdata/description.h"
#include "host/stream/totals.h"

/*
 * Reads them from a file that can seek, and leaves it at the data. `data_size` is
 * PERFDATA_UNTIL_END if perf never finished the header. A missing end is noted in `totals`.
 */
bool perfdata_read_header(FILE *file, struct perfdata_description *description,
                          struct totals *totals, uint64_t *data_size, GError **error);

#endif
