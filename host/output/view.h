/* The frame that every reading command has: open, filter, feed a view, print, warn. */
#ifndef HOST_OUTPUT_VIEW_H
#define HOST_OUTPUT_VIEW_H

#include "host/analysis/filter.h"
#include "host/output/output.h"
#include "host/recording/input.h"

struct view_choice {
    struct input_choice input;
    struct filter_choice filter;
    struct terminal_choice terminal;
    const char *output_path; /* nullptr for standard output */
};

/* The option groups of a command whose struct has a struct view_choice named `view`. */
#define VIEW_GROUPS(type)                                      \
    {"Input", input_options, offsetof(type, view.input)},      \
    {                                                          \
        "Filters", filter_options, offsetof(type, view.filter) \
    }
#define TERMINAL_GROUP(type) {"Terminal", terminal_options, offsetof(type, view.terminal)}

struct viewing {
    const void *options; /* the command's, for the view */
    struct input *input;
    struct filter *filter;
    struct output *output;
};

struct view {
    /*
     * Fills in a zeroed `sink`, whose context is then the view's state. Its functions get only what
     * passes the filters. A view that fails here has freed its state.
     */
    bool (*begin)(const struct viewing *viewing, struct sink *sink, GError **error);
    /* Prints what is left to print. May be nullptr. */
    bool (*finish)(void *state, GError **error);
    void (*free)(void *state);
};

/* As input_read(), but `wanted` gets only what passes the filters. */
bool view_read(struct input *input, struct filter *filter, const struct sink *wanted,
               GError **error);

/* Fails if writing to `path`, which may be nullptr, would destroy the input or an image. */
bool spares_input(const struct input *input, const char *path, GError **error);

/* Returns the command's status. */
int view_run(const struct view *view, const struct view_choice *choice, const void *options,
             const struct operands *operands, GError **error);

#endif
