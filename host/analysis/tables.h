/* The inside of struct profile, for the files of this folder alone. */
#ifndef HOST_ANALYSIS_TABLES_H
#define HOST_ANALYSIS_TABLES_H

#include "host/analysis/profile.h"
#include "host/base/intern.h"

struct row_key {
    uint32_t task;
    uint32_t site;
};

struct row_state {
    uint64_t last_stack; /* plus one: recursion must not count a stack twice */
    struct row_tally events[];
};

struct profile {
    uint32_t event_count;
    struct profile_plan plan;
    bool by[KEYS];
    struct tally *totals;
    struct intern *tasks;  /* struct task_values */
    struct intern *nodes;  /* struct code_values */
    struct intern *sites;  /* struct code_values */
    struct intern *rows;   /* struct row_key -> struct row_state */
    struct intern *stacks; /* event, task, nodes -> struct tally */
    GArray *by_node;       /* struct node */
    GArray *by_place;      /* struct node_list, for each place in each mode */
    GArray *node_lists;
    struct task_values last_task_values;
    uint32_t last_task;
    GArray *scratch; /* the key of a stack */
};

#endif
