/* Text that comes from a user, a target or a file. */
#ifndef HOST_BASE_TEXT_H
#define HOST_BASE_TEXT_H

#include <glib.h>
#include <string.h>

#define TEXT_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* How many bytes at the start of a file's text are a byte-order mark. */
static inline size_t text_mark_size(const char *text)
{
    return g_str_has_prefix(text, TEXT_BYTE_ORDER_MARK) ? strlen(TEXT_BYTE_ORDER_MARK) : 0;
}

/* The ending of a noun that follows this number. */
static inline const char *text_plural(guint64 count)
{
    return count == 1 ? "" : "s";
}

/*
 * A copy that is valid UTF-8 on one line, and cannot steer a terminal: control characters and
 * stray bytes become \xNN. It ends at a zero, or after `size` bytes unless that is -1.
 */
char *text_printable(const char *text, gssize size);

/* A copy that is quoted if it holds the separator, and is never a formula to a spreadsheet. */
char *text_csv_field(const char *text, const char *separator);

/* Puts commas into the whole part of a number, whatever the locale. Takes over `number`. */
char *text_group_digits(char *number);

/* Keeps the closest match to a mistyped word. Start with {.word = WORD}. */
struct nearest {
    const char *word;
    const char *best; /* nullptr while nothing is close */
    size_t distance;
};

/* `candidate` must outlive the struct. */
void nearest_offer(struct nearest *nearest, const char *candidate);

/* Each reads a file however it was saved: with a byte-order mark, CRLF, or blanks around lines. */
GStrv text_load_lines(const char *path, GError **error);
GKeyFile *text_load_key_file(const char *path, GError **error);

#endif
