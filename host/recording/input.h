/* The file that a command reads, of whatever format. */
#ifndef HOST_RECORDING_INPUT_H
#define HOST_RECORDING_INPUT_H

#include <stdio.h>

#include "host/stream/stream.h"

enum {
    INPUT_MAGIC_SIZE = 8
};

#define UNLIMITED_HELP "read a file even if it needs far more memory than its size suggests"

/* -i FILE, --image and --unlimited. */
struct input_choice {
    const char *path;
    GPtrArray *images;
    bool unlimited;
};

extern const struct option_spec input_options[];

struct input {
    const char *path;
    FILE *file; /* may be a pipe */
    const struct input_format *format;
    void *state; /* the format's */
    struct run *run;
    struct images *images;
    struct stream *stream; /* from input_read() on */
    bool unlimited;
    uint64_t spent_before; /* of the budget */
};

struct input_format {
    const char *name;
    const char *magic; /* INPUT_MAGIC_SIZE bytes, which have been read when `open` is called */
    /* Reads far enough to set input->run. */
    bool (*open)(struct input *input, GError **error);
    /* Pushes the records into input->stream. Damage goes into its totals, and is no error. */
    bool (*read)(struct input *input, GError **error);
    /* Is called after a failed `open` too. */
    void (*close)(struct input *input);
};

extern const struct input_format recording_format;

/* Opens the file of -i or the one operand, or else the default. "-" is standard input. */
struct input *input_open(const struct input_choice *choice, const struct operands *operands,
                         GError **error);

/* False for what is missing, a folder, or a plain file of another kind, such as a program. */
bool input_may_be(const char *path);

/* Reads all of it, once. */
bool input_read(struct input *input, const struct sink *sink, GError **error);

/* A format says how many bytes it has read so far. That sets the budget. */
void input_advance(const struct input *input, uint64_t bytes);

/* Fails if the budget is overspent. input_read() asks too. */
bool input_check_memory(const struct input *input, GError **error);

/* Says on standard error what was lost, damaged or left unnamed. Every command ends with it. */
void input_warn(struct input *input);

void input_close(struct input *input);

#endif
