/* A comparison as a table, as JSON and as a flame-graph page. */
#ifndef HOST_DIFF_VIEWS_H
#define HOST_DIFF_VIEWS_H

#include "host/diff/comparison.h"

/* `changes` are from comparison_changes(). */
void diff_print(const struct comparison *comparison, const GArray *changes, struct output *output);
json_object *diff_to_json(const struct comparison *comparison, const GArray *changes);

void diff_write_page(const struct comparison *comparison, const GPtrArray *caveats,
                     struct output *output);

#endif
