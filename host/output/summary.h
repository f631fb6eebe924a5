/* What a recording holds, and what it lacks. */
#ifndef HOST_OUTPUT_SUMMARY_H
#define HOST_OUTPUT_SUMMARY_H

#include "host/output/view.h"

struct info_options {
    struct view_choice view;
    bool json;
};

extern const struct view info_view;

/* "cycles (modelled)". Free it. */
char *summary_event_title(const struct run_event *event);

/* Says on stderr if the event is modelled, for a format that has no place for the mark. */
void summary_note_modelled(const struct run_event *event);

/* The start of every report: the samples, the loss, and each caveat, as comment lines. */
void summary_print(struct output *output, struct input *input);

/* What was measured and on what, as comment lines. It needs no samples. */
void summary_print_header(struct output *output, const struct input *input);

/* As summary_print(), for JSON: samples, taken, lost, throttled, complete and warnings. */
void summary_to_json(json_object *json, struct input *input);

#endif
