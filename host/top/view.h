/* What top shows, as lines of text: the same on a screen and in a pipe. */
#ifndef HOST_TOP_VIEW_H
#define HOST_TOP_VIEW_H

#include "host/analysis/profile.h"

/* The keys of a screen change these between refreshes. */
struct view_choice {
    struct key_list keys;
    uint32_t event;
    uint32_t order;   /* 0: heaviest first; n: by the column of key n - 1 */
    GString *filter;  /* part of a symbol, or a pattern with * and ? */
    uint64_t minimum; /* samples that a row needs */
    uint64_t rows;    /* at most; 0 for all */
    bool zero;        /* each refresh starts from nothing */
};

struct view_line {
    char *text;
    double share; /* of a row, from 0 to 1 */
};

enum {
    VIEW_HEADING_LINES = 4 /* the last of them has the columns' titles */
};

/* `subject` says what is measured. All three arguments must outlive the view. */
struct view *view_new(const struct run *run, const char *subject, struct view_choice *choice);
void view_free(struct view *view);

/* For a struct sink whose context is the view. */
void view_take_sample(void *context, const struct sample *sample);
void view_take_record(void *context, const struct record *record, const char *comm,
                      const struct place *place);

/* Takes the picture that view_lines() gives, and then lets the samples so far fade. */
void view_refresh(struct view *view);

/* Forgets every sample. */
void view_zero(struct view *view);

/* The heading and then the rows, as struct view_line. */
GArray *view_lines(const struct view *view);

#endif
