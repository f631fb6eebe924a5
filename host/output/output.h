/* Where a view's text goes: a file, a pipe, or a terminal's pager. It is buffered, and fast. */
#ifndef HOST_OUTPUT_OUTPUT_H
#define HOST_OUTPUT_OUTPUT_H

#include <json-c/json.h>
#include <string.h>

#include "host/cli/options.h"

enum colour_choice {
    COLOUR_AUTO,
    COLOUR_ALWAYS,
    COLOUR_NEVER
};

/* --no-pager and --color. */
struct terminal_choice {
    bool no_pager;
    enum colour_choice colour;
};

extern const struct option_spec terminal_options[];

enum style {
    STYLE_PLAIN,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_FAINT
};

enum {
    OUTPUT_BUFFER_SIZE = 1 << 16
};

struct output {
    const char *path;
    int file;
    bool wants_pager;
    GPid pager;
    bool colour;
    bool failed; /* nothing more is written; a sink's `stop` can point here */
    int cause;   /* errno */
    size_t used;
    char buffer[OUTPUT_BUFFER_SIZE];
};

/* A nullptr `path`, or "-", is standard output. With a nullptr `terminal`, no pager and no colour.
 */
struct output *output_open(const char *path, const struct terminal_choice *terminal,
                           GError **error);

/* Flushes, waits for the pager, and frees. A full disk is an error; a closed pipe is none. */
bool output_close(struct output *output, GError **error);

/* Private: empties the buffer; and writes what does not fit in it. */
void output_flush(struct output *output);
void output_spill(struct output *output, const char *bytes, size_t size);

/* Where up to `size` bytes may be put, far fewer than the buffer holds. output_take() follows. */
static inline char *output_room(struct output *output, size_t size)
{
    if (size > OUTPUT_BUFFER_SIZE - output->used)
        output_flush(output);
    return output->buffer + output->used;
}

static inline void output_take(struct output *output, const char *end)
{
    output->used = (size_t)(end - output->buffer);
}

static inline void output_bytes(struct output *output, const void *bytes, size_t size)
{
    if (size > OUTPUT_BUFFER_SIZE - output->used) {
        output_spill(output, bytes, size);
    } else if (size != 0) {
        memcpy(output->buffer + output->used, bytes, size);
        output->used += size;
    }
}

static inline void output_text(struct output *output, const char *text)
{
    output_bytes(output, text, strlen(text));
}

static inline void output_char(struct output *output, char character)
{
    output_bytes(output, &character, 1);
}

void output_repeat(struct output *output, char character, int count);
void output_format(struct output *output, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These pad to `width` columns: on the left, or on the right if it is negative. */
void output_padded(struct output *output, const char *text, int width);
void output_decimal(struct output *output, uint64_t value, int width, char padding);
void output_hex(struct output *output, uint64_t value, int width);
void output_percent(struct output *output, uint64_t part, uint64_t whole, int width); /* 12.34 */

/* Both do without colour where there is none. A share is "12.34%", coloured by its size. */
void output_style(struct output *output, enum style style);
void output_share(struct output *output, uint64_t part, uint64_t whole, int width);

/* Writes it and a newline, and drops the reference. */
void output_json(struct output *output, json_object *json, bool pretty);

/* 0 of a whole that is 0. */
double percent_of(uint64_t part, uint64_t whole);

/* How many columns printable text takes. */
int text_columns(const char *text);

#endif
