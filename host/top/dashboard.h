/* What top shows, as lines of text: the same on a screen and in a pipe. */
#ifndef HOST_TOP_DASHBOARD_H
#define HOST_TOP_DASHBOARD_H

#include "host/analysis/profile.h"

/* The keys of a screen change these between refreshes. */
struct dashboard_choice {
    struct key_list keys;
    uint32_t event;
    uint32_t order;   /* 0: heaviest first; n: by the column of key n - 1 */
    GString *filter;  /* part of a symbol, or a pattern with * and ? */
    uint64_t minimum; /* samples that a row needs */
    uint64_t rows;    /* at most; 0 for all */
    bool zero;        /* each refresh starts from nothing */
};

struct dashboard_line {
    char *text;
    double share; /* of a row, from 0 to 1 */
};

enum {
    DASHBOARD_HEADING_LINES = 4 /* the last of them has the columns' titles */
};

/* `subject` says what is measured. All three arguments must outlive the dashboard. */
struct dashboard *dashboard_new(const struct run *run, const char *subject,
                                struct dashboard_choice *choice);
void dashboard_free(struct dashboard *dashboard);

/* For a struct sink whose context is the dashboard. */
bool dashboard_needs_addresses(const struct dashboard *dashboard);
void dashboard_take_sample(void *context, const struct sample *sample);
void dashboard_take_record(void *context, const struct record *record, const char *comm,
                           const struct place *place);

/* Takes the picture that dashboard_lines() gives, and then lets the samples so far fade. */
void dashboard_refresh(struct dashboard *dashboard);

/* Forgets every sample. */
void dashboard_zero(struct dashboard *dashboard);

/* The heading and then the rows, as struct dashboard_line. */
GArray *dashboard_lines(const struct dashboard *dashboard);

#endif
