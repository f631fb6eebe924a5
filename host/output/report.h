/* The views of `report`: a profile as tables and trees, and what IBS saw. */
#ifndef HOST_OUTPUT_REPORT_H
#define HOST_OUTPUT_REPORT_H

#include "host/analysis/tree.h"
#include "host/output/json_writer.h"
#include "host/output/view.h"

enum tree_order {
    TREE_USUAL, /* callers first with children, and else callees first */
    TREE_NONE,
    TREE_CALLER,
    TREE_CALLEE,
};

/* As perf names them. */
enum tree_layout {
    TREE_GRAPH,
    TREE_FRACTAL, /* shares are of the branch above */
    TREE_FLAT,    /* each whole path, a frame to a line */
    TREE_FOLDED,  /* each whole path on one line */
};

enum tree_figure {
    TREE_PERCENT,
    TREE_PERIOD,
    TREE_COUNT,
};

struct report_options {
    struct view_choice view;
    const char *sort;
    const char *call_graph;
    bool children;
    bool inlines;
    bool side_by_side;
    bool sample_counts;
    bool periods;
    double percent_limit;
    uint64_t rows; /* 0 for the view's own choice */
    const char *separator;
    bool header;
    bool quiet;
    bool json;
    bool memory;
    bool branches;
    bool fetches;

    /* From `sort` and `call_graph`. */
    struct key_list keys;
    enum tree_order order;
    enum tree_layout layout;
    enum tree_figure figure;
    double tree_percent;
};

extern const struct view report_view;
extern const struct view ibs_view;

/* The rows of one event, or of several side by side. The first event decides order and trees. */
struct report_table {
    const struct report_options *options;
    const struct run *run;
    struct profile *profile;
    const uint32_t *events;
    uint32_t event_count;
    bool children;
    GArray *rows;
    struct forest *forest; /* nullptr with no trees */
    const struct tree_plan *tree_plan;
};

void report_print_table(struct output *output, const struct report_table *table);
void report_print_tree(struct output *output, const struct report_table *table,
                       const struct row *row);
void report_print_csv(struct output *output, const struct report_table *table);

/* Of a table of one event. */
void report_write_json(struct json_writer *json, const struct report_table *table);

#endif
