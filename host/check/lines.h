/*
 * The lines of a suite or a baseline: [SECTION], and lines within it. Unlike a GKeyFile it keeps
 * what is said twice, and knows each line's number.
 */
#ifndef HOST_CHECK_LINES_H
#define HOST_CHECK_LINES_H

#include <glib.h>

/* Texts have no blanks at their ends. They may be changed, and last as long as the lines do. */
struct line_reader {
    void *context;
    bool (*section)(void *context, char *name, GError **error);
    bool (*line)(void *context, char *text, GError **error);
};

/* Passes on all but blank lines and comments. An error gains "PATH:LINE: ". */
bool lines_read(char **lines, const char *path, const struct line_reader *reader, GError **error);

/* Ends the text at `equals`, which may be nullptr. Returns what follows that; both are stripped. */
char *line_split(char *text, char *equals, GError **error);

/* Cuts the first word off `*text`, and returns it. */
char *line_take_word(char **text);

#endif
